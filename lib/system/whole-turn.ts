import { channel } from 'node:diagnostics_channel';

/** The program tells its launcher here that a turn has run, so that all the code of a turn is compiled. */
export const wholeTurn = channel('codex-devpod:whole-turn');
