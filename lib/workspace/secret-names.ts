/** Whether a variable's name suggests that its value is a secret. */
export function isSecretName(name: string): boolean {
  return /token|secret|passw|passphrase|credential|cookie|authorization|(^|_)(api)?key($|_)|_(pat|pwd|auth)$/i.test(
    name,
  );
}
