import type { IncomingMessage } from 'node:http';

export interface User {
  role: string;
  /** May approve, edit, deny or answer a paused call. */
  mayDecide: boolean;
}

const USERS: User[] = [
  { role: 'supervisor', mayDecide: true },
  { role: 'trainee', mayDecide: false },
];

/** This is no authentication: the page just names a role. Put your own sessions here. */
export function userOf(request: IncomingMessage): User | undefined {
  return USERS.find(({ role }) => role === request.headers['x-demo-role']);
}
