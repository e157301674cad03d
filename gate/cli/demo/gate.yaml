# An invented eval: route support tickets to one of four queues.
delta: 0
dataset: support-triage v3 (invented)
model: [prompt v7, prompt v8]
