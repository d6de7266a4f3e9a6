# Published results that today's code is meant to differ from. `make verify` excuses these.
# An entry names a method, a task or both, and gives a reason:
#
# - method: kliep
#   task: scale
#   reason: The solver now runs until it converges.
#
# After an edit, run `ppdre-report results/published`, so that the results page lists the entry.
