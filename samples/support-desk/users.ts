import type { IncomingMessage } from 'node:http';

export interface User {
  /** The principal of this user's calls, and the name in the history of decisions. */
  id: string;
  /** A trainee sees the inbox, and decides nothing. */
  role: 'customer' | 'supervisor' | 'trainee';
}

const USERS: User[] = [
  { id: 'Ann', role: 'customer' },
  { id: 'Bob', role: 'customer' },
  { id: 'Sam', role: 'supervisor' },
  { id: 'Sue', role: 'supervisor' },
  { id: 'Tim', role: 'trainee' },
];

/** This is no authentication: the page just names a user. Put your own sessions here. */
export function userOf(request: IncomingMessage): User | undefined {
  return USERS.find(({ id }) => id === request.headers['x-demo-user']);
}
