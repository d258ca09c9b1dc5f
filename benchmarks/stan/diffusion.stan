// Coefficients: drift, threshold, t0, drift_sd, t0_range, bias_range, lapse.
#include hierarchy.stan
model {
  real lapse = inv_logit(beta[C]), sv = exp(beta[4]), st = exp(beta[5]), sw = exp(beta[6]) / 2;
  real log_guess = log(lapse * guess), log_rest = log1m(lapse);
  vector[P] separation = 2 * exp(own[2]), earliest = exp(own[3]) - st / 2;
  target += log_prior;
  for (n in 1:N) {
    int p = person[n];
    if (rt[n] <= earliest[p]) {
      target += log_guess;
    } else {
      real drift = correct[n] ? own[1][p] : -own[1][p];
      target += log_sum_exp(log_guess, log_rest
                + wiener_lpdf(rt[n] | separation[p], earliest[p], 0.5, drift, sv, sw, st, tolerance));
    }
  }
}
