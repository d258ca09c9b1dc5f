// Each parameter has C coefficients, of which the first V vary independently between people.
// Centred, since every person has enough trials. The lapse rate is the last coefficient.
data {
  int N, P, C, V;
  vector[C] prior_mean;
  matrix[C, C] prior_factor;
  vector[V] spread_scale;
  array[N] int person, condition, correct;
  vector[N] rt;
  real guess;  // a lapse's density
  real tolerance;  // of any quadrature
}
parameters {
  vector[C] beta;
  vector<lower=0>[V] spread;
  array[V] vector[P] own;
}
transformed parameters {
  real log_prior = multi_normal_cholesky_lpdf(beta | prior_mean, prior_factor)
                   + normal_lpdf(spread | 0, spread_scale);
  for (v in 1:V) log_prior += normal_lpdf(own[v] | beta[v], spread[v]);
}
