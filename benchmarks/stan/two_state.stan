// Coefficients: volatility, and preference's slope on the belief. Everyone has T trials.
// The observer is kept as odds, and stepped for all people at once.
#include hierarchy.stan
model {
  int T = N %/% P;
  vector[P] volatility = inv_logit(own[1]), stay = 1 - volatility, odds = rep_vector(1, P);
  vector[2] evidence = [0.14 / 0.86, 0.86 / 0.14]';
  target += log_prior;
  for (t in 1:T) {
    int first = (t - 1) * P + 1, last = t * P;  // the trials are sorted by their number
    vector[P] before = fma(odds, stay, volatility) ./ fma(odds, volatility, stay);
    target += bernoulli_logit_lupmf(correct[first:last] | own[2] .* log(before));
    odds = before .* evidence[condition[first:last]];
  }
}
