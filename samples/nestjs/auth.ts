// Ordinary Nest guards, as the application's routes use them. They know nothing of tools.
import type { IncomingMessage } from 'node:http';
import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';

export interface UserRequest extends IncomingMessage {
  user: { name: string; role: string };
}

export const Role = Reflector.createDecorator<string>();

/** Stands in for real authentication: it believes two headers. */
@Injectable()
export class AuthGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = context.switchToHttp().getRequest<UserRequest>();
    const { 'x-user': name, 'x-role': role = 'customer' } = request.headers;
    request.user = { name: String(name), role: String(role) };
    return name !== undefined;
  }
}

@Injectable()
export class RoleGuard implements CanActivate {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext): boolean {
    const { user } = context.switchToHttp().getRequest<UserRequest>();
    return user.role === this.reflector.get(Role, context.getHandler());
  }
}
