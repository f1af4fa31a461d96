/** In the order of Whisper's tokens. */
export const LANGUAGE_CODES = `en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no
  th ur hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc
  ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su yue`.split(/\s+/);

const WHISPERS_OWN_NAMES: Record<string, string> = {
  bn: 'bengali',
  mi: 'maori',
  my: 'myanmar',
  nn: 'nynorsk',
  tl: 'tagalog',
};

const english = new Intl.DisplayNames('en', { type: 'language' });

/** As the engine and OpenAI's API spell it, such as `english`. */
export function languageName(code: string): string {
  return WHISPERS_OWN_NAMES[code] ?? english.of(code)?.toLowerCase() ?? code;
}

/** Whisper's code for `en`, `en-US` or `English`. Undefined for a language that it does not know. */
export function languageCode(text: string): string | undefined {
  const wanted = text.toLowerCase().replace(/[-_].*/, '');
  return LANGUAGE_CODES.find((code) => code === wanted) ?? LANGUAGE_CODES.find((code) => languageName(code) === wanted);
}
