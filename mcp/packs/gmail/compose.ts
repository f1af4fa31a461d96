import { usageFailure } from '../../../lib/system/errors.ts';

export interface Mailbox {
  name: string;
  address: string;
}

export interface MailDraft {
  to: string | Mailbox[];
  cc?: string;
  bcc?: string;
  subject: string;
  body: string;
  html: boolean;
  inReplyTo?: string;
  references?: string[];
}

/** Encodes a message in the form that Gmail takes. Gmail adds the sender, and removes the Bcc header. */
export async function compose({ to, cc, bcc, subject, body, html, inReplyTo, references }: MailDraft): Promise<string> {
  const [{ default: MailComposer }, { encodeWord, foldLines }] = await Promise.all([
    import('nodemailer/lib/mail-composer'),
    import('nodemailer/lib/mime-funcs'),
  ]);
  const message = new MailComposer({
    to: typeof to === 'string' ? await recipientsIn(to) : to,
    cc: await recipientsIn(cc),
    bcc: await recipientsIn(bcc),
    inReplyTo,
    references,
    subject,
    ...(html ? { html: body } : { text: body }),
    newline: 'windows',
  }).compile();
  message.keepBcc = true;
  // A subject that only looks encoded must be encoded, or mail clients would decode it.
  if (subject.includes('=?'))
    message.setHeader('Subject', { prepared: true, value: foldLines(encodeWord(subject, 'B', 52)) });
  return (await message.build()).toString('base64url');
}

/** An entry that is not an address is refused, since skipping it would silently leave someone out. */
export async function recipientsIn(list = ''): Promise<Mailbox[]> {
  const { default: parse } = await import('nodemailer/lib/addressparser');
  const mailboxes = parse(list, { flatten: true });
  const wrong = mailboxes.find(({ address }) => !/.@./.test(address));
  if (!wrong && (mailboxes.length > 0 || !list.trim())) return mailboxes;
  throw usageFailure(
    `${JSON.stringify(wrong?.address || wrong?.name || list)} is not a mail address.`,
    'Write ann@example.com or "Lee, Ann" <ann@example.com>, with commas between.',
  );
}
