export interface Alert {
  name: 'plaintext_overdue' | 'cleanup_incident' | 'deadline_near' | 'deadline_missed' | 'deletion_overdue';
  jobId: string | null;
  state: string | null;
  stalledTransition: string | null;
  signaturePresent: boolean;
  since: string;
  summary: string;
  runbook: string;
}
export interface Health {
  time: string;
  delivery: 'green' | 'red';
  plaintext: 'green' | 'red';
  firing: number;
  alerts: Alert[];
}
export interface Sample {
  time: string;
  delivered: number;
  rejected: number;
  ageByState: Record<string, number>;
  bytesReserved: number;
  bytesUsed: number;
}
