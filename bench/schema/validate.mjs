import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

/** What Ajv finds wrong with a reply, or nothing. @type {(schema: object, text: string) => string | undefined} */
export function faultOf(schema, text) {
  const ajv = addFormats(new Ajv2020({ strict: false }));
  return ajv.validate(schema, JSON.parse(text)) ? undefined : ajv.errorsText();
}
