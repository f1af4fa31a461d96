// The build inlines each script as text.
declare module '*.sh' {
  const script: string;
  export default script;
}
