// The Helmholtz machine in float64, one unit at a time, for networks small enough to enumerate.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "core/state.h"
#include "math/random.h"
#include "models/helmholtz/machine.h"

namespace helmholtz::reference {

using Pattern = std::vector<Word>;  // each layer's states, from the data upward

inline double log_sigmoid(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
}

// Whether a lateral weight can lead from one unit of a layer to another.
inline bool comes_before(const Machine& machine, size_t layer, size_t from, size_t to) {
  if (machine.direction(layer) == Direction::forward) return from < to;
  if (!machine.decisions) return from > to;
  const std::vector<uint32_t>& firsts = machine.decisions->firsts;
  return from < firsts.back() &&
         std::ranges::upper_bound(firsts, from) > std::ranges::upper_bound(firsts, to);
}

inline double logit_of(ConstView layer, Word from, size_t unit) {
  double logit = layer[layer.rows - 1][unit];
  for (size_t r = 0; r + 1 < layer.rows; ++r) logit += get_bit(&from, r) ? layer[r][unit] : 0;
  return logit;
}

inline double log_probability(ConstView layer, Word from, Word to) {
  double sum = 0;
  for (size_t c = 0; c < layer.cols; ++c)
    sum += log_sigmoid((get_bit(&to, c) ? 1 : -1) * logit_of(layer, from, c));
  return sum;
}

inline double log_p(const Machine& machine, const Pattern& states, Word counted = ~Word{0}) {
  double sum = 0;
  for (size_t l = 0; l < states.size(); ++l) {
    for (size_t c = 0; c < machine.width(l); ++c) {
      double logit = logit_of(machine.generative[l], l + 1 < states.size() ? states[l + 1] : 0, c);
      for (size_t r = 0; r < machine.width(l) && machine.has_laterals(l); ++r) {
        if (comes_before(machine, l, r, c) && get_bit(&states[l], r))
          logit += machine.lateral[l][r][c];
      }
      if (l > 0 || get_bit(&counted, c))
        sum += log_sigmoid(get_bit(&states[l], c) ? logit : -logit);
    }
  }
  return sum;
}

inline double log_q(const Machine& machine, const Pattern& states) {
  double sum = 0;
  for (size_t l = 0; l + 1 < states.size(); ++l)
    sum += log_probability(machine.recognition[l], states[l], states[l + 1]);
  return sum;
}

inline std::vector<Pattern> explanations(const Machine& machine, Word data) {
  std::vector<Pattern> all{{data}};
  for (size_t l = 1; l <= machine.depth(); ++l) {
    std::vector<Pattern> longer;
    for (const Pattern& start : all) {
      for (Word states = 0; states < Word{1} << machine.width(l); ++states)
        longer.emplace_back(start).push_back(states);
    }
    all = longer;
  }
  return all;
}

// All in nats.
inline double free_energy(const Machine& machine, Word data) {
  double sum = 0;
  for (const Pattern& h : explanations(machine, data))
    sum += std::exp(log_q(machine, h)) * (log_q(machine, h) - log_p(machine, h));
  return sum;
}

inline double log_likelihood(const Machine& machine, Word data) {
  double sum = 0;
  for (const Pattern& h : explanations(machine, data)) sum += std::exp(log_p(machine, h));
  return std::log(sum);
}

// The probability that recognition turns on one unit of a hidden layer.
inline double activity(const Machine& machine, Word data, size_t layer, size_t unit) {
  double sum = 0;
  for (const Pattern& h : explanations(machine, data))
    sum += get_bit(&h[layer], unit) ? std::exp(log_q(machine, h)) : 0;
  return sum;
}

// The mean of `value` over all fantasies.
inline double over_fantasies(const Machine& machine,
                             const std::function<double(const Pattern&)>& value) {
  double sum = 0;
  for (Word data = 0; data < Word{1} << machine.width(0); ++data) {
    for (const Pattern& h : explanations(machine, data))
      sum += std::exp(log_p(machine, h)) * value(h);
  }
  return sum;
}

inline State random_machine(size_t width, const std::vector<size_t>& hidden, uint64_t seed,
                            float scale = 1, Laterals laterals = Laterals::none,
                            LateralOrder order = LateralOrder::forward,
                            std::shared_ptr<const Decisions> decisions = {}) {
  State state(machine_arrays(width, hidden, laterals, order), 0);
  Stream stream(seed, Purpose::initial_weights, 0, 0);
  for (const Array& array : state.arrays()) stream.fill_normal(state[array.name]);
  for (float& value : state.values()) value *= scale;
  if (state.arrays()[0].name.ends_with("direction")) state.values()[0] = -1;
  Machine machine = machine_in(state);
  machine.decisions = std::move(decisions);
  for (size_t l = 0; machine.has_laterals(l); ++l) {
    const View lateral = connections_in(state).lateral[l];
    for (size_t r = 0; r < lateral.rows; ++r) {
      for (size_t c = 0; c < lateral.cols; ++c) {
        if (!comes_before(machine, l, r, r / lateral.cols * lateral.cols + c)) lateral[r][c] = 0;
      }
    }
  }
  return state;
}

// The paper's figure 4, with the best recognition for the vector (1, 0).
inline State figure_four() {
  State state(machine_arrays(2, {1}), 0);
  std::ranges::fill(state["generative/layer0/weights"].row(0), std::log(3.0F));
  *state["generative/layer0/bias"].data = -std::log(3.0F);
  return state;
}

}  // namespace helmholtz::reference
