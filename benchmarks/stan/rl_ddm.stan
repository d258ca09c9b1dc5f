// Coefficients: rate, drift's slope on the difference in value, threshold, t0, lapse.
// Both offered options' rewards are seen. Values start at 27.5 in each block.
data {
  int N, P, C, V;
  vector[C] prior_mean;
  matrix[C, C] prior_factor;
  vector[V] spread_scale;
  array[N] int person, first, correct;
  array[N, 2] int option;
  array[N, 2] real reward;
  vector[N] rt;
  real guess;  // a lapse's density
}
parameters {
  vector[C] beta;
  vector<lower=0>[V] spread;
  array[V] vector[P] own;
}
model {
  real lapse = inv_logit(beta[C]), log_guess = log(lapse * guess), log_rest = log1m(lapse);
  vector[P] rate = inv_logit(own[1]), separation = 2 * exp(own[3]), t0 = exp(own[4]);
  vector[4] value;
  beta ~ multi_normal_cholesky(prior_mean, prior_factor);
  spread ~ normal(0, spread_scale);
  for (v in 1:V) own[v] ~ normal(beta[v], spread[v]);
  for (n in 1:N) {
    int p = person[n], chosen = option[n, 1 + correct[n]], other = option[n, 2 - correct[n]];
    if (first[n]) value = rep_vector(27.5, 4);
    if (rt[n] <= t0[p]) {
      target += log_guess;
    } else {
      real drift = own[2][p] * (value[chosen] - value[other]);
      // The form with a drift SD has its gradient in closed form, which holds for RTs near t0.
      target += log_sum_exp(log_guess, log_rest + wiener_lpdf(rt[n] | separation[p], t0[p], 0.5, drift, 0));
    }
    for (k in 1:2) value[option[n, k]] += rate[p] * (reward[n, k] - value[option[n, k]]);
  }
}
