const RING = 'M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0';

const PATHS = {
  overview: 'M3 12h4l3-7 4 14 3-7h4',
  jobs: 'M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h4',
  batches: 'M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5',
  queue: 'M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5',
  templates: 'M4 4h16v16H4zM4 9h16M10 9v11',
  subjects: 'M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4.5 20a7.5 6 0 0 1 15 0',
  retention: `${RING}M12 7v5l3 2`,
  send: 'M3 5h18v14H3zM3 7l9 6 9-6',
  seal: 'M6 9a6 6 0 1 0 12 0a6 6 0 1 0-12 0M8.5 14L7 21l5-2.5 5 2.5-1.5-7',
  verify: 'M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5',
  administration: 'M4 16a4 4 0 1 0 8 0a4 4 0 1 0-8 0M11 13l9-9M17 7l3 3M14 10l2 2',
  search: 'M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20',
  good: 'M5.5 12.5l4.5 4.5 8.5-9.5',
  bad: 'M12 5.5v8M12 18v.5',
  unknown: 'M7 12h10',
  remove: 'M6 6l12 12M18 6L6 18',
  upload: 'M12 16V4M7 9l5-5 5 5M4 16v4h16v-4',
  download: 'M12 4v12M7 11l5 5 5-5M5 20h14',
  theme: `${RING}M12 3v18M12 9l6-3.5M12 14l8.5-5M12 19l9-5.5`,
  leave: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
