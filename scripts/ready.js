import { makeReady } from './checkout.js';
import { generateCodexTypes } from './codex-types.js';

makeReady();
// Only the checks need these types. `makeReady` also runs in an install, which has no Codex.
generateCodexTypes();
