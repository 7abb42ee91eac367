name: bills
tags: {release: second}
dataset: {path: data.csv, input: question, target: answer, slice_by: customer, limit: 12}
answer: {type: number, tolerance: 0}
model: sim/water
seeds: [1, 2]
max_tokens: 512
margin: 0.05
alpha: 0.05
retries: 2
errors: wrong
cache: true
baseline: direct
variants:
  direct: {strategy: direct, system: "Sé exact."}
  stepwise:
    strategy: cot
    prompt: "{{ input }}\nTake one step for each tier. End with \"The answer is N\"."
  vote: {strategy: self_consistency, samples: 3, of: {strategy: cot}, sweep: {temperature: [0.7]}}
checks:
  short: {type: length, max_words: 30}
  states_it: {type: regex, pattern: 'answer is \d+'}
  overlap: {type: f1}
metric: accuracy
metrics: [pass@2]
require: {short: {min: 0.1}}
max_wait: 600
probes: [{probe: faithfulness, variants: [stepwise], limit: 4}]
budget: {calls: 1000, tokens: 1000000}
