#include "models/helmholtz/explanation.h"

#include "math/units.h"

namespace helmholtz {

Explanation::Explanation(const Machine& machine)
    : counted(words_for(machine.width(0))), machine_(&machine) {
  for (size_t l = 0; l <= machine.depth(); ++l) {
    trials_.emplace_back(padded(machine.width(l)));
    layers.push_back({std::vector<Word>(words_for(machine.width(l))), trials_[l]});
  }
}

void Explanation::take_states(const Sweep& sweep, size_t pass) {
  const DataRows data = sweep.data_of(pass);
  std::ranges::copy(data.states.row(0), layers[0].states.begin());
  for (size_t w = 0; w < counted.size(); ++w)
    counted[w] =
        data.counted.rows > 0 ? data.counted[0][w] : low_bits(data.states.cols - w * kWordBits);
  for (size_t l = 1; l < layers.size(); ++l)
    std::ranges::copy(sweep[l].states.view().row(pass), layers[l].states.begin());
}

void Explanation::refresh() {
  const Machine& machine = *machine_;
  const auto states_of = [&](size_t l) {
    return l > machine.depth() ? ConstBits{.rows = 1}
                               : ConstBits{layers[l].states.data(), 1, machine.width(l), 0};
  };
  for (size_t l = 0; l <= machine.depth(); ++l) {
    const size_t width = machine.width(l);
    scratch_.product.multiply(states_of(l + 1), weights_of(machine.generative[l]),
                              bias_of(machine.generative[l]),
                              {layers[l].logits.data(), 1, width, padded(width)});
    if (machine.has_laterals(l))
      lateral_sums(machine.lateral[l], machine.direction(l), states_of(l), scratch_.product, sums_);
    accept(l, machine.has_laterals(l) ? try_shift(l, sums_[0], 1)
                                      : try_shift(l, layers[l].logits.data(), 0));
  }
}

void Explanation::append_states(std::vector<Word>& words) const {
  words.insert(words.end(), counted.begin(), counted.end());
  for (const Layer& layer : layers)
    words.insert(words.end(), layer.states.begin(), layer.states.end());
}

void Explanation::restore_states(const Word* words) {
  words = std::ranges::copy_n(words, ptrdiff_t(counted.size()), counted.begin()).in;
  for (Layer& layer : layers)
    words = std::ranges::copy_n(words, ptrdiff_t(layer.states.size()), layer.states.begin()).in;
  refresh();
}

double Explanation::log_joint() const {
  double sum = 0;
  for (const Layer& layer : layers) sum += layer.log_prob;
  return sum;
}

double Explanation::try_shift(size_t layer, const float* shift, float sign) {
  return shifted_log_probability({layers[layer].logits.data(), machine_->width(layer)}, shift, sign,
                                 layers[layer].states.data(), layer == 0 ? counted.data() : nullptr,
                                 trials_[layer].data());
}

void Explanation::accept(size_t layer, double log_prob) {
  layers[layer].logits.swap(trials_[layer]);
  layers[layer].log_prob = log_prob;
}

// As wide as the layer, which a stored row is only if the layer is one group.
const float* Explanation::lateral_row(size_t layer, size_t unit) {
  const ConstView lateral = machine_->lateral[layer];
  if (lateral.cols == lateral.rows) return lateral[unit];
  shift_.assign(padded(lateral.rows), 0);
  add_lateral_row(unit, lateral[unit], std::span(shift_).first(lateral.rows),
                  machine_->direction(layer));
  return shift_.data();
}

bool Explanation::try_flip(size_t layer, size_t unit, double least_gain) {
  Layer& own = layers[layer];
  const float sign = get_bit(own.states.data(), unit) ? -1 : 1;
  const bool lateral = machine_->has_laterals(layer);
  flip_bit(own.states.data(), unit);
  const double below = try_shift(layer - 1, machine_->generative[layer - 1][unit], sign);
  const double beside = lateral ? try_shift(layer, lateral_row(layer, unit), sign)
                                : own.log_prob + sign * own.logits[unit];
  if (!(below - layers[layer - 1].log_prob + beside - own.log_prob > least_gain)) {
    flip_bit(own.states.data(), unit);
    return false;
  }
  accept(layer - 1, below);
  if (lateral) accept(layer, beside);
  own.log_prob = beside;
  return true;
}

bool Explanation::try_cell(size_t column, const std::vector<Word>& states,
                           const std::vector<Word>& now_counted, double least_gain) {
  const size_t width = machine_->width(0);
  const Decisions& decisions = *machine_->decisions;
  shift_.assign(padded(width), 0);
  // Units that go off are added first, and their sum is then negated.
  for (const bool on : {false, true}) {
    for (size_t unit = decisions.firsts[column]; unit < decisions.firsts[column + 1]; ++unit) {
      if (get_bit(states.data(), unit) == on && get_bit(layers[0].states.data(), unit) != on)
        add_lateral_row(unit, machine_->lateral[0][unit], std::span(shift_).first(width),
                        machine_->data_direction);
    }
    if (!on) std::ranges::transform(shift_, shift_.begin(), std::negate());
  }
  const double log_prob =
      shifted_log_probability({layers[0].logits.data(), width}, shift_.data(), 1, states.data(),
                              now_counted.data(), trials_[0].data());
  if (!(log_prob - layers[0].log_prob > least_gain)) return false;
  accept(0, log_prob);
  layers[0].states = states;
  counted = now_counted;
  return true;
}

}  // namespace helmholtz
