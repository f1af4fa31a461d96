export const ACTIONS = {
  train: "Start Remory's trainer, which goes on until it is stopped",
  status: "Show the trainer's progress and the checkpoints",
  load: 'Choose the checkpoint for later compactions: base, latest or an id',
  stop: 'Let the trainer finish its step, save and end',
};

export type Action = keyof typeof ACTIONS;

export const usageOf = (action: string): string => `remory ${action}${action === 'load' ? ' [CHECKPOINT]' : ''}`;
