import { actFor, caller, newJobEnd } from './caller.ts';
import { oneLine } from './printable.ts';
import { findOnPath, run } from './processes.ts';

const APP = 'codex-devpod';
/** PowerShell takes seconds to start. */
const LIMIT_MS = 15_000;
const LONGEST_LINE = 1000;
const APPLE_SCRIPT = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];
const BUS_NAME = 'org.freedesktop.Notifications';
/** Windows shows a toast only for a program that it knows. */
const POWERSHELL_ID = String.raw`{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe`;

export interface DesktopNotice {
  title: string;
  body: string;
}

type Command = [program: string, args: string[]];

/** Shows a notification on the caller's desktop, if there is one. It never rejects, and need not be waited for. */
export async function notifyDesktop({ title, body }: DesktopNotice, platform = process.platform): Promise<void> {
  const notice = { title: plain(title).trim() || APP, body: body.split('\n').map(plain).join('\n') };
  // The program gets a job of its own, since a session that closes right after its last notice would end it.
  await actFor({ ...caller(), job: { ended: newJobEnd().signal } }, async () => {
    // GLib reads its arguments in the locale's encoding, and refuses the whole text for one letter.
    const env = platform === 'darwin' ? caller().env : { ...caller().env, LC_ALL: 'C.UTF-8' };
    for (const [name, args] of commandsFor(notice, platform)) {
      const program = findOnPath(name);
      if (program) return run(program, args, { env, cwd: '/', detached: true, timeoutMs: LIMIT_MS });
    }
    return undefined;
  }).catch(() => undefined);
}

function plain(line: string): string {
  return oneLine(line).slice(0, LONGEST_LINE).toWellFormed();
}

/** The first one that is installed is used. */
function commandsFor(notice: DesktopNotice, platform: NodeJS.Platform): Command[] {
  const { title, body } = notice;
  if (platform === 'darwin')
    return [['osascript', [...APPLE_SCRIPT.flatMap((line) => ['-e', line]), '--', title, body]]];
  // A desktop reads a body as markup, and a title as it is.
  const markup = body.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return [
    ...(caller().env.WSL_DISTRO_NAME ? [toast(notice)] : []),
    // notify-send expands backslash escapes in a body.
    ['notify-send', [`--app-name=${APP}`, '--', title, markup.replaceAll('\\', '\\\\')]],
    busCall({ title, body: markup }),
  ];
}

/** gdbus parses each argument as a GVariant, whose strings are quoted as in JSON. */
function busCall({ title, body }: DesktopNotice): Command {
  const method = [`--dest=${BUS_NAME}`, '--object-path=/org/freedesktop/Notifications', `--method=${BUS_NAME}.Notify`];
  const texts = ['', title, body].map((text) => JSON.stringify(text));
  return [
    'gdbus',
    ['call', '--session', ...method, `"${APP}"`, 'uint32 0', ...texts, '@as []', '@a{sv} {}', 'int32 -1'],
  ];
}

/** The texts travel as Base64 and become text nodes, so neither PowerShell nor the XML parser reads them. */
function toast({ title, body }: DesktopNotice): Command {
  const addText = (text: string, index: number): string => {
    const value = `[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('${Buffer.from(text).toString('base64')}'))`;
    return `$null = $xml.GetElementsByTagName('text').Item(${index}).AppendChild($xml.CreateTextNode(${value}))`;
  };
  const script = [
    '$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]',
    '$xml = $manager::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)',
    ...[title, body].map(addText),
    `$manager::CreateToastNotifier('${POWERSHELL_ID}').Show([Windows.UI.Notifications.ToastNotification]::new($xml))`,
  ].join('\n');
  const encoded = Buffer.from(script, 'utf16le').toString('base64');
  return ['powershell.exe', ['-NoProfile', '-NonInteractive', '-EncodedCommand', encoded]];
}
