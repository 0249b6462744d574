/** The names of a page that the package uses and Node lacks. The build puts them in; no global is set. */

export class ErrorEvent extends Event {}
