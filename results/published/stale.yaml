# Published results that today's code is meant to differ from. `make verify` excuses only these.
# An entry names a method, a task or both, and gives a reason:
#
# - method: kliep
#   task: scale
#   reason: The solver now runs until it converges.
#
# After an edit, run `ppdre-report results/published`, so that the results page lists the entry.
- method: ppdre
  reason: The floor of a factor is now chosen by held-out loss, where it was fixed at 0.01.
- method: ulsif
  reason: The standard profile now searches the authors' grid, where it stopped at 10.
- method: d3lhss
  reason: Negative coefficients are now set to zero, as in the reference code.
- method: fdre
  reason: Its KLIEP step now converges, and its flow keeps the best checkpoint.
- method: logistic_ppdre
  reason: It now fits boosted trees, shrunk levels, curves of a radius and narrow peaks, and its Gaussian start is more precise.
