# An invented eval: route support tickets to one of four queues.
dataset: support-triage v3 (invented)
