import { z } from 'zod';

export const pathname = z.string().min(1).max(4096);

export const SKIPPED = ['.git', '.hg', '.svn', 'node_modules', '.venv', 'venv', '__pycache__', '.*_versions'];

export const oneFile = z.strictObject({ file_path: pathname });
export const encoding = z.string().max(20).default('utf-8').describe('`utf-8`, `utf-16le` or `latin-1`.');
