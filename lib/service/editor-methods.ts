import type { EditorStreams } from '../editor/serve.ts';
import type { CommandContext } from './client-methods.ts';
import type { EditorMethods } from './protocol.ts';

/** A command that runs without the service calls these itself. */
export function editorMethods(context: CommandContext): EditorMethods {
  let streams: EditorStreams | undefined;
  const opened = (): EditorStreams => {
    if (!streams) throw new Error('No editor is attached.');
    return streams;
  };
  return {
    async attachEditor(spec) {
      streams = (await import('../editor/serve.ts')).serveEditor(spec, context);
    },
    fromEditor: (text) => Promise.resolve(opened().write(text)),
    toEditor: () => opened().read(),
  };
}
