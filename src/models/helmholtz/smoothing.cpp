#include "models/helmholtz/smoothing.h"

#include <cmath>
#include <numeric>

namespace helmholtz {
namespace {

// The rows on one side of a decision.
struct Side {
  double share = 0;
  std::array<double, 2> sums = {};  // of z and z^2
};

std::vector<std::array<Side, 2>> sides_of(const Coding& coding, size_t c) {
  const std::vector<double> weights = coding.columns[c].bin_weights();
  const double total = std::reduce(weights.begin(), weights.end());
  const std::vector<Decisions::Path> paths = coding.decisions.paths(c);
  std::vector<std::array<Side, 2>> sides(weights.size() - 1);
  double below = 0;
  for (size_t bin = 0; bin < weights.size(); below += weights[bin++]) {
    const double rank = (below + weights[bin] / 2) / total;
    const double z = std::log(rank / (1 - rank));
    for (const auto& [unit, on] : paths[bin]) {
      Side& side = sides[unit - coding.decisions.firsts[c]][on ? 1 : 0];
      const double share = weights[bin] / total;
      side = {side.share + share, {side.sums[0] + share * z, side.sums[1] + share * z * z}};
    }
  }
  return sides;
}

float dot(const std::vector<float>& a, const float* b) {
  return std::inner_product(a.begin(), a.end(), b, 0.0F);
}

}  // namespace

Smoothing::Smoothing(const Coding& coding) {
  for (size_t c = 0; c < coding.columns.size(); ++c) {
    if (!coding.columns[c].is_ordered() || coding.columns[c].bins() < 4) continue;
    const std::vector<std::array<Side, 2>> sides = sides_of(coding, c);
    Plane& plane = planes_.emplace_back(Plane{coding.decisions.firsts[c]});
    for (size_t d = 0; d < 2; ++d) {
      std::vector<float>& direction = plane.directions[d];
      for (const auto& [off, on] : sides)
        direction.push_back(float(on.sums[d] / on.share - off.sums[d] / off.share));
      const float along_first = d == 0 ? 0 : dot(plane.weighted[0], direction.data());
      for (size_t u = 0; u < sides.size(); ++u) {
        direction[u] -= along_first * plane.directions[0][u];
        const auto& [off, on] = sides[u];
        plane.weighted[d].push_back(direction[u] *
                                    float(off.share * on.share / (off.share + on.share)));
      }
      const float length = std::sqrt(dot(plane.weighted[d], direction.data()));
      for (auto* values : {&direction, &plane.weighted[d]}) {
        for (float& value : *values) value /= length;
      }
    }
  }
}

void Smoothing::Plane::shrink(float* weights, float share) const {
  const float moved = share * dot(weighted[0], weights);
  const float spread = share * dot(weighted[1], weights);
  for (size_t u = 0; u < weighted[0].size(); ++u)
    weights[u] = (1 - share) * weights[u] + moved * directions[0][u] + spread * directions[1][u];
}

void Smoothing::shrink(View weights, float share) const {
  for (size_t r = 0; r < weights.rows; ++r) {
    for (const Plane& plane : planes_) plane.shrink(weights[r] + plane.first, share);
  }
}

// Only from earlier columns, and only into columns that lie whole in the source's group.
void Smoothing::shrink_laterals(View lateral, Direction direction, float share) const {
  for (const Plane& plane : planes_) {
    const UnitRange group = group_of(plane.first, lateral.rows);
    const size_t end = plane.first + plane.weighted[0].size();
    if (end > group.end) continue;
    const UnitRange sources = direction == Direction::forward ? UnitRange{group.first, plane.first}
                                                              : UnitRange{end, group.end};
    for (size_t source = sources.first; source < sources.end; ++source)
      plane.shrink(lateral[source] + (plane.first - group.first), share);
  }
}

}  // namespace helmholtz
