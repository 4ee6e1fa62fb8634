import type { Health } from './health.ts';

/** `firing` counts jobs. Here the jobs that share a cause are one alert, as they are listed. */
export const countAlerts = ({ firing, alerts }: Pick<Health, 'firing' | 'alerts'>): number =>
  alerts.reduce((left, { count = 1 }) => left - (count - 1), firing);
