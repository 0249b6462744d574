import { find } from '../page.js';

/** Hands over files that are chosen in the picker or dropped anywhere on the page. */
export function acceptFiles(take: (files: File[]) => void): void {
  const picker = find('file', HTMLInputElement);
  for (const id of ['choose', 'another']) find(id, HTMLButtonElement).addEventListener('click', () => picker.click());
  picker.addEventListener('change', () => {
    const files = [...(picker.files ?? [])];
    // Or choosing the same file again, after mending it, would fire no event.
    picker.value = '';
    if (files.length > 0) take(files);
  });

  const holdsFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes('Files') ?? false;
  document.addEventListener('dragover', (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.add('dragging');
  });
  document.addEventListener('dragleave', () => document.body.classList.remove('dragging'));
  document.addEventListener('drop', (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove('dragging');
    location.hash = 'reviews';
    take([...(event.dataTransfer?.files ?? [])]);
  });
}
