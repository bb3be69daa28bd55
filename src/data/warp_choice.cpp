#include "data/warp_choice.h"

#include <cmath>
#include <numeric>

#include "core/figures.h"
#include "math/nearest.h"

namespace helmholtz {
namespace {

using Cluster = std::vector<uint32_t>;  // row numbers

// Ten rounds of k-means, from centres at evenly spaced rows.
std::vector<Cluster> k_means(ConstView rows, size_t count) {
  Matrix centres;
  for (size_t k = 0; k < count; ++k) centres.append(rows.row(k * rows.rows / count));
  std::vector<Cluster> clusters;
  for (size_t round = 0; round < 10; ++round) {
    const std::vector<uint32_t> nearest = nearest_centres(rows, centres);
    clusters.assign(count, {});
    for (uint32_t r = 0; r < rows.rows; ++r) clusters[nearest[r]].push_back(r);
    centres = Matrix(count, rows.cols);
    for (size_t k = 0; k < count; ++k) {
      for (const uint32_t r : clusters[k]) {
        for (size_t c = 0; c < rows.cols; ++c)
          centres[k][c] += rows[r][c] / float(clusters[k].size());
      }
    }
  }
  return clusters;
}

// All rows, and then, if they are enough, each of up to eight clusters that can hold a Gaussian.
std::vector<Cluster> parts_to_fit(const Matrix& rows) {
  std::vector<Cluster> parts{ChosenRows(rows).numbers};
  const size_t count = std::min<size_t>(8, rows.rows() / (10 * rows.cols()));
  if (count < 2) return parts;
  const Matrix standardised = whiten(fit_whitening(rows, {}, 0, 1), rows);
  for (Cluster& cluster : k_means(standardised, count)) {
    if (cluster.size() > 3 * rows.cols()) parts.push_back(std::move(cluster));
  }
  return parts;
}

// The mean log-likelihood of the rows of all parts, in the data's units up to a constant.
double score(const Matrix& rows, const Warp& warp, const std::vector<Cluster>& parts,
             Auto<double> shrinkage) {
  Matrix warped = rows;
  const std::vector<float> log_jacobians =
      warp.is_identity() ? std::vector<float>(rows.rows()) : apply_warp(warp, warped);
  double sum = 0;
  double count = 0;
  for (const Cluster& part : parts) {
    const GaussianFit fit = cross_validate_gaussian({warped, part}, shrinkage);
    if (fit.degenerate && count == 0) return kNotANumber;
    sum += fit.log_likelihood * double(part.size());
    for (const uint32_t r : part) sum += log_jacobians[r];
    count += double(part.size());
  }
  return sum / count;
}

}  // namespace

// Each number that a warp fits costs it half a log of the rows, and it must gain a fiftieth of a
// nat a column, or it would only bend what was straight. Columns that depend exactly on others
// score no number, so that they are left as they are.
Warping choose_warp(const ChosenRows& chosen, Auto<double> shrinkage) {
  const Matrix rows = chosen.copy();
  const std::vector<Cluster> parts = parts_to_fit(rows);
  const auto count = double(rows.rows());
  std::pair best(score(rows, {}, parts, shrinkage), Warping::none);
  for (const Warping kind : {Warping::smooth, Warping::quantiles}) {
    const double price =
        0.02 + double(warp_parameters(kind, rows.rows())) * std::log(count) / (2 * count);
    const double net =
        score(rows, fit_warp(rows, kind), parts, shrinkage) - price * double(rows.cols());
    if (net > best.first) best = {net, kind};
  }
  return best.second;
}

}  // namespace helmholtz
