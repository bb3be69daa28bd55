#include "models/helmholtz/enumeration.h"

#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "math/dense.h"
#include "math/log_sum.h"
#include "models/helmholtz/laterals.h"

namespace helmholtz {
namespace {

// The most units in one hidden layer, and in two adjacent ones.
bool fits(const Machine& machine, size_t in_one, size_t in_two) {
  for (size_t l = 1; l <= machine.depth(); ++l) {
    const size_t above = machine.generative[l].rows - 1;
    if (machine.width(l) > in_one || machine.width(l) + above > in_two) return false;
  }
  return true;
}

BitMatrix all_states(size_t units) {
  BitMatrix states(size_t{1} << units, units);
  for (Word state = 0; state < states.rows() && units > 0; ++state) *states[state] = state;
  return states;
}

}  // namespace

bool Enumeration::is_cheap(const Machine& machine) { return fits(machine, 10, 20); }

Enumeration::Enumeration(const Machine& machine) {
  if (!fits(machine, 20, 28)) {
    refuse("--exact allows at most 20 units in a hidden layer, and 28 in two adjacent ones");
  }
  require_memory(std::ldexp(8.0 * double(machine.width(0)), int(machine.width(1))), "--exact");
  for (size_t l = machine.depth() + 1; l-- > 0;) {
    const ConstView connections = machine.generative[l];
    const BitMatrix above = all_states(connections.rows - 1);
    Conditional layer;
    layer.condition_on(connections, above, scratch_);
    layer.score(above.rows(), BitMatrix(1, connections.cols));
    const std::vector<double>& all_off = layer.log_probs;
    const bool lateral = machine.has_laterals(l);
    Matrix constants(1, above.rows());
    for (size_t h = 0; h < above.rows(); ++h) {
      const double prior = l == machine.depth() ? 0 : log_probability(above.view().slice(h, 1));
      constants[0][h] = float(prior + (lateral ? 0 : all_off[h]));
    }
    constants_ = std::move(constants);
    table_ = lateral ? std::move(layer.logits) : transpose(layer.logits);
    lateral_ = lateral ? machine.lateral[l] : ConstView{};
  }
}

double Enumeration::log_probability_with_laterals(ConstBits row) {
  const size_t block = std::min<size_t>(table_.rows(), 64);
  lateral_sums(lateral_, row, scratch_.product, joint_);
  lateral_layer_.logits.reshape(block, table_.cols());
  LogSum total;
  for (size_t first = 0; first < table_.rows(); first += block) {
    copy_rows(table_.view().slice(first, block), lateral_layer_.logits);
    lateral_layer_.add_sums(joint_);
    lateral_layer_.score(block, row);
    for (size_t h = 0; h < block; ++h)
      total.add(constants_[0][first + h] + lateral_layer_.log_probs[h]);
  }
  return total.log();
}

double Enumeration::log_probability(ConstBits row) {
  if (lateral_.rows > 0) return log_probability_with_laterals(row);
  joint_.reshape(1, table_.cols());
  scratch_.product.multiply(row, table_, constants_[0], joint_);
  LogSum total;
  for (const float log_joint : joint_.view().row(0)) total.add(log_joint);
  return total.log();
}

}  // namespace helmholtz
