#include "analysis/features.h"

#include <cmath>
#include <numeric>

#include "math/dense.h"

namespace helmholtz {
namespace {

Matrix with_unit_rows(ConstView rows) {
  Matrix result(rows);
  for (size_t r = 0; r < rows.rows; ++r) {
    const auto size = float(std::max(length_of(rows.row(r)), 1e-30));
    for (float& value : result.view().row(r)) value /= size;
  }
  return result;
}

std::vector<double> column_deviations(const Matrix& values) {
  Examples columns;
  columns.values = values;
  const std::vector<double> means = column_means(columns);
  std::vector<double> deviations(values.cols());
  for (size_t r = 0; r < values.rows(); ++r) {
    for (size_t c = 0; c < values.cols(); ++c)
      deviations[c] += std::pow(values[r][c] - means[c], 2);
  }
  for (double& deviation : deviations) deviation = std::sqrt(deviation / double(values.rows()));
  return deviations;
}

}  // namespace

Matrix similarities(ConstView a, ConstView b, bool either_sign) {
  Matrix cosines = product(with_unit_rows(a), transposed(with_unit_rows(b)));
  for (float& cosine : cosines.view().with_padding())
    cosine = either_sign ? std::abs(cosine) : cosine;
  return cosines;
}

// The Hungarian method: each row in turn finds its cheapest path of exchanges to a free column.
std::vector<size_t> best_assignment(ConstView scores) {
  constexpr size_t kFree = SIZE_MAX;
  const size_t start = scores.cols;  // a column that holds the row being placed
  std::vector<size_t> owner(start + 1, kFree);
  std::vector<double> row_price(scores.rows);
  std::vector<double> column_price(start + 1);
  for (size_t row = 0; row < scores.rows; ++row) {
    std::vector<double> distance(start, INFINITY);
    std::vector<size_t> before(start);
    std::vector<char> reached(start + 1);
    owner[start] = row;
    size_t at = start;
    while (owner[at] != kFree) {
      reached[at] = 1;
      size_t nearest = kFree;
      for (size_t c = 0; c < start; ++c) {
        if (reached[c] != 0) continue;
        const double cost = -scores[owner[at]][c] - row_price[owner[at]] - column_price[c];
        if (cost < distance[c]) std::tie(distance[c], before[c]) = std::pair(cost, at);
        if (nearest == kFree || distance[c] < distance[nearest]) nearest = c;
      }
      const double step = distance[nearest];
      for (size_t c = 0; c <= start; ++c) {
        if (reached[c] != 0) row_price[owner[c]] += step;
        (reached[c] != 0 ? column_price[c] : distance[c]) -= step;
      }
      at = nearest;
    }
    for (; at != start; at = before[at]) owner[at] = owner[before[at]];
  }
  std::vector<size_t> assigned(scores.rows);
  for (size_t c = 0; c < start; ++c) {
    if (owner[c] != kFree) assigned[owner[c]] = c;
  }
  return assigned;
}

std::vector<float> matched_similarities(ConstView features, ConstView others, bool either_sign) {
  Matrix scores(features.rows, std::max(features.rows, others.rows));
  copy_rows(similarities(features, others, either_sign), scores);
  const std::vector<size_t> partners = best_assignment(scores);
  std::vector<float> result(features.rows);
  for (size_t r = 0; r < features.rows; ++r) result[r] = scores[r][partners[r]];
  return result;
}

std::vector<UnitCensus> count_units(const TrainedModel& model, const Examples& examples) {
  std::vector<UnitCensus> layers;
  for (size_t layer = 1; layer <= model.settings().model.hidden.size(); ++layer) {
    const auto [weights, gains, either_sign] = model.family().units(model.fitted(), layer);
    const Recognizer activities =
        *model.family().recognizer(model.fitted(), {"activities", layer, 8});
    std::vector<double> effects = column_deviations(activities.apply(examples).values);
    std::ranges::transform(effects, gains, effects.begin(), std::multiplies());
    UnitCensus census{effects.size(), std::vector<size_t>(effects.size())};
    std::iota(census.live.begin(), census.live.end(), 0);
    std::ranges::stable_sort(census.live, std::greater(),
                             [&](size_t unit) { return effects[unit]; });
    std::erase_if(census.live, [&](size_t unit) { return effects[unit] < 1; });

    const Matrix alike = similarities(weights, weights, either_sign);
    for (auto unit = census.live.begin(); unit != census.live.end(); ++unit) {
      census.duplicated +=
          std::any_of(census.live.begin(), unit,
                      [&](size_t earlier) { return alike[*unit][earlier] >= 0.95F; })
              ? 1
              : 0;
    }
    layers.push_back(census);
  }
  return layers;
}

}  // namespace helmholtz
