// A model's first-layer units as directions in the data's space, and how alike they are.
#pragma once

#include <vector>

#include "store/trained_model.h"

namespace helmholtz {

// Two features whose similarity is at least this count as one.
constexpr float kSameFeature = 0.9F;

// Cosines, [a.rows, b.rows]. A filter means the same with either sign, so those are `unsigned`.
Matrix similarities(ConstView a, ConstView b, bool either_sign);

// For each row a column of its own, such that their sum is greatest. It needs rows <= cols.
std::vector<size_t> best_assignment(ConstView scores);

// For each of `features`, its similarity with its partner among `others`, or 0 if it has none.
std::vector<float> matched_similarities(ConstView features, ConstView others, bool either_sign);

struct UnitCensus {
  size_t units = 0;
  std::vector<size_t> live;  // most active first
  size_t duplicated = 0;     // live units that repeat an earlier one
};

// For each hidden layer. A unit is dead if it hardly varies over the examples, or has no effect.
std::vector<UnitCensus> count_units(const TrainedModel& model, const Examples& examples);

}  // namespace helmholtz
