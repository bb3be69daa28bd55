#include "models/helmholtz/enumeration.h"

#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "math/dense.h"
#include "math/log_sum.h"
#include "math/units.h"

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

Enumeration::Enumeration(const Machine& machine, bool for_cells) : decisions_(machine.decisions) {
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
    const bool by_states = machine.has_laterals(l) || (l == 0 && for_cells);
    Matrix constants(1, above.rows());
    for (size_t h = 0; h < above.rows(); ++h) {
      const double prior = l == machine.depth() ? 0 : log_probability({above.view().slice(h, 1)});
      constants[0][h] = float(prior + (by_states ? 0 : all_off[h]));
    }
    constants_ = std::move(constants);
    table_ = by_states ? std::move(layer.logits) : transpose(layer.logits);
    by_states_ = by_states;
    lateral_ = machine.has_laterals(l) ? machine.lateral[l] : ConstView{};
    direction_ = machine.direction(l);
  }
}

double Enumeration::log_probability_by_states(const DataRows& row) {
  const size_t block = std::min<size_t>(table_.rows(), 64);
  if (lateral_.rows > 0) lateral_sums(lateral_, direction_, row.states, scratch_.product, joint_);
  below_.logits.reshape(block, table_.cols());
  LogSum total;
  for (size_t first = 0; first < table_.rows(); first += block) {
    copy_rows(table_.view().slice(first, block), below_.logits);
    if (lateral_.rows > 0) below_.add_sums(joint_);
    if (row.counted.rows > 0) silence_units(below_.logits, row.counted);
    below_.score(block, row.states);
    for (size_t h = 0; h < block; ++h) total.add(constants_[0][first + h] + below_.log_probs[h]);
  }
  return total.log();
}

double Enumeration::sum_over_cells(std::span<const size_t> missing, BitMatrix& states,
                                   BitMatrix& counted) {
  if (missing.empty()) return log_probability_by_states({states, counted});
  LogSum total;
  for (const Decisions::Path& path : decisions_->paths(missing[0])) {
    decisions_->clear(missing[0], states[0]);
    decisions_->clear(missing[0], counted[0]);
    Decisions::follow(path, states[0], counted[0]);
    total.add(sum_over_cells(missing.subspan(1), states, counted));
  }
  return total.log();
}

double Enumeration::log_probability(const DataRows& row) {
  if (row.counted.rows > 0) {
    constexpr double kMostCompletions = 1024;
    const std::vector<size_t> missing =
        lateral_.rows > 0 ? missing_causes(*decisions_, direction_, row.counted[0])
                          : std::vector<size_t>();
    double completions = 1;
    for (const size_t column : missing) completions *= double(decisions_->leaves(column));
    if (completions > kMostCompletions) return kNotANumber;
    BitMatrix states(1, row.states.cols);
    BitMatrix counted = states;
    std::ranges::copy(row.counted.row(0), counted[0]);
    std::ranges::transform(row.states.row(0), row.counted.row(0), states[0], std::bit_and());
    return sum_over_cells(missing, states, counted);
  }
  if (by_states_) return log_probability_by_states(row);
  joint_.reshape(1, table_.cols());
  scratch_.product.multiply(row.states, table_, constants_[0], joint_);
  LogSum total;
  for (const float log_joint : joint_.view().row(0)) total.add(log_joint);
  return total.log();
}

}  // namespace helmholtz
