// `dia collab enable` writes settings.mjs beside the plugins.
export const host: string;
/** The variable that names the session in this host's shell. */
export const sessionVariable: string;
export const launcher: string;
export const root: string;
/** Every variable that can name a session. */
export const identityVariables: string[];
export const tool: { name: string; description: string; parameters: { properties: object } };
/** What a wake says where it speaks as the user. */
export const fixedWake: string;
