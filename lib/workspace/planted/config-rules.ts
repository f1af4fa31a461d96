import { shownRaw } from '../../system/raw-path.ts';
import { withoutLogins } from '../../system/redact.ts';
import type { Assignment } from './config-file.ts';

const ANY = /^/;
const WORD = /^[\w-]*$/;
/** Any other scheme, and `NAME::`, has git run a program of that name. */
const ADDRESS = /^(?:(?:https?|ssh|git|file):\/\/(?!-)|(?![\w+.-]*:(?::|\/\/)|-))/;

/** The settings that name no program and no further file, with the values for which that holds. `*` is a subsection. */
const HARMLESS: [section: string, names: string, values: RegExp][] = [
  ['core', 'repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks', ANY],
  ['core', 'autocrlf eol safecrlf whitespace quotepath longpaths abbrev compression commentchar commitgraph', ANY],
  ['core', 'sparsecheckout sparsecheckoutcone untrackedcache splitindex preloadindex multipackindex', ANY],
  ['core', 'sharedrepository trustctime checkstat', ANY],
  ['core', 'fsmonitor', /^false$/],
  ['core', 'hookspath', /^\/dev\/null$/],
  ['extensions', 'objectformat compatobjectformat refstorage worktreeconfig relativeworktrees partialclone', WORD],
  ['remote.*', 'url pushurl', ADDRESS],
  ['remote.*', 'fetch tagopt prune prunetags mirror promisor partialclonefilter skipfetchall gh-resolved', ANY],
  ['remote', 'pushdefault', ADDRESS],
  ['branch.*', 'remote pushremote', ADDRESS],
  ['branch.*', 'merge rebase description vscode-merge-base gh-merge-base', ANY],
  ['branch.*', 'github-pr-owner-number github-pr-base-branch', ANY],
  ['branch', 'autosetupmerge autosetuprebase sort', ANY],
  ['submodule.*', 'url', ADDRESS],
  ['submodule.*', 'active branch ignore shallow fetchrecursesubmodules', ANY],
  ['submodule.*', 'update', /^(checkout|rebase|merge|none)$/],
  ['submodule', 'active', ANY],
  ['user', 'name email useconfigonly', ANY],
  ['commit', 'gpgsign verbose', ANY],
  ['tag', 'gpgsign sort', ANY],
  ['init', 'defaultbranch', ANY],
  ['pull', 'rebase ff', ANY],
  ['push', 'default autosetupremote followtags', ANY],
  ['fetch', 'prune prunetags writecommitgraph', ANY],
  ['merge', 'ff conflictstyle renamelimit', ANY],
  ['rebase', 'autosquash autostash updaterefs', ANY],
  ['rerere', 'enabled autoupdate', ANY],
  ['diff', 'algorithm renames renamelimit', ANY],
  ['index', 'version sparse threads', ANY],
  ['feature', 'manyfiles', ANY],
  ['gc', 'auto autodetach', ANY],
  ['maintenance', 'auto strategy', ANY],
  ['color', 'ui', ANY],
  ['advice', 'detachedhead', ANY],
  ['http', 'postbuffer version', ANY],
  ['lfs', 'repositoryformatversion', ANY],
  ['lfs.*', 'access locksverify', WORD],
  ['filter.lfs', 'clean smudge process', /^git-lfs ((clean|smudge)( --skip)? -- %f|filter-process( --skip)?)$/],
  ['filter.lfs', 'required', ANY],
];

const VALUES = new Map<string, RegExp>(
  HARMLESS.flatMap(([section, names, values]) => names.split(' ').map((name) => [`${section}.${name}`, values])),
);

export function isHarmless({ key, value }: Assignment): boolean {
  const values = VALUES.get(key) ?? VALUES.get(key.replace(/\..*\./s, '.*.'));
  return values?.test(value ?? '') ?? false;
}

/** A user name alone counts if it is long or has a token's prefix, since hosts take a token in that place. */
const LOGIN_IN_URL = /:\/\/[^/@\s:]*:[^/\s]+@|https?:\/\/([^/@\s]{20,}|(gh[a-z]_|glpat-)[^/@\s]+)@/i;
const TOKEN_IN_QUERY = /[?&][\w-]{0,40}(token|key|secret|password|sig|signature)=[^&]/i;
const SECRET_KEY = /\.(extraheader|[\w-]{0,40}(token|password|passwd|pass|secret|api-?key))$/;
const INLINE_SECRET = /(password|token)=(?!["']?[$`%])\S/i;

export function holdsCredential({ key, value }: Assignment): boolean {
  if ([key, value ?? ''].some((text) => LOGIN_IN_URL.test(text) || TOKEN_IN_QUERY.test(text))) return true;
  if (!value || /^(true|false)$/.test(value)) return false;
  return SECRET_KEY.test(key) || (/^credential\.(.*\.)?helper$/s.test(key) && INLINE_SECRET.test(value));
}

/** A key can hold a URL, and so a secret. */
export function shownKey(key: string): string {
  return shownRaw(withoutLogins(key.slice(0, 2000))).slice(0, 200);
}
