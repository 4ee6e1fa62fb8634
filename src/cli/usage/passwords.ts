import type { Command } from 'commander';

export function withPasswords(command: Command): Command {
  return command
    .option('--password-file <file>', 'candidate passwords, one a line')
    .option('--password-env <name>', 'the environment variable that holds a password');
}
