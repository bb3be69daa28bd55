#include "search/surrogate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "math/random.h"

namespace helmholtz {
namespace {

constexpr size_t kMostObservations = 120;  // the work grows with their cube
constexpr double kUsualLength = 0.8;
constexpr double kUsualRoundLength = 3;
constexpr double kUsualNoise = 0.1;

double dot_product(const std::vector<double>& first, const std::vector<double>& longer) {
  return std::inner_product(first.begin(), first.end(), longer.begin(), 0.0);
}

// Each cost becomes the logarithm of one and its distance from its round's best, in units of the
// usual distance. A few terrible trials would otherwise be all that there is to fit.
void rescale_costs(std::vector<Observation>& observations) {
  std::map<size_t, double> best;
  for (const Observation& seen : observations) {
    double& least = best.emplace(seen.round, seen.cost).first->second;
    least = std::min(least, seen.cost);
  }
  std::vector<double> gaps;
  for (Observation& seen : observations) {
    if (std::isfinite(seen.cost)) seen.cost -= best[seen.round];
    if (std::isfinite(seen.cost) && seen.cost > 0) gaps.push_back(seen.cost);
  }
  if (gaps.empty()) gaps = {1};
  std::ranges::sort(gaps);
  const double usual = gaps[(gaps.size() - 1) / 2];
  Tally tally(1);
  for (Observation& seen : observations) {
    seen.cost = std::log1p(std::min({seen.cost, 2 * gaps.back(), 30 * usual}) / usual);
    tally.add_example({&seen.cost, 1});
  }
  const double deviation = tally.standard_error(0) * std::sqrt(tally.count());
  for (Observation& seen : observations)
    seen.cost = deviation > 1e-9 ? (seen.cost - tally.mean(0)) / deviation : 0;
}

// The best, and an even spread of the others.
std::vector<Observation> thinned(std::vector<Observation> all) {
  if (all.size() <= kMostObservations) return all;
  constexpr size_t kHalf = kMostObservations / 2;
  std::ranges::stable_sort(all, {}, &Observation::cost);
  for (size_t i = 1; i < kHalf; ++i) all[kHalf + i] = all[kHalf + i * (all.size() - kHalf) / kHalf];
  all.resize(kMostObservations);
  return all;
}

}  // namespace

Surrogate::Surrogate(std::vector<Observation> observations)
    : scales_(observations.front().point.size(), kUsualLength),
      round_(std::ranges::max(observations, {}, &Observation::round).round) {
  rescale_costs(observations);
  observations = thinned(std::move(observations));
  scales_.insert(scales_.end(), {kUsualRoundLength, kUsualNoise});
  const std::vector<double> usual = scales_;
  // Each scale has a log-normal prior, without which a few trials would give absurd ones.
  const auto surprise = [&] {
    double sum = factorise(observations);
    for (size_t s = 0; s < usual.size(); ++s) sum += std::pow(std::log(scales_[s] / usual[s]), 2);
    return sum;
  };
  double least = surprise();
  for (const double stride : {2.0, 2.0, 1.4}) {
    for (double& scale : scales_) {
      for (const double factor : {stride, 1 / stride}) {
        const double before = std::exchange(scale, scale * factor);
        if (const double found = surprise(); found < least) {
          least = found;
          break;
        }
        scale = before;
      }
    }
  }
  factorise(observations);
  find_weights();
}

double Surrogate::covariance(const Observation& a, const Observation& b) const {
  double square = std::pow((double(a.round) - double(b.round)) / scales_[a.point.size()], 2);
  for (size_t i = 0; i < a.point.size(); ++i)
    square += std::pow((a.point[i] - b.point[i]) / scales_[i], 2);
  const double distance = std::sqrt(5 * square);
  return 2 * (1 + distance + distance * distance / 3) * std::exp(-distance) +
         (a.round == b.round ? 1 : 0);
}

std::vector<double> Surrogate::solve_for(const Observation& other) const {
  std::vector<double> solved;
  for (size_t i = 0; i < seen_.size(); ++i)
    solved.push_back((covariance(seen_[i], other) - dot_product(solved, factor_[i])) /
                     factor_[i][i]);
  return solved;
}

void Surrogate::take_in(const Observation& observation) {
  std::vector<double> row = solve_for(observation);
  const double deviation = std::sqrt(covariance(observation, observation) - dot_product(row, row) +
                                     std::pow(scales_.back(), 2));
  whitened_.push_back((observation.cost - dot_product(row, whitened_)) / deviation);
  row.push_back(deviation);
  factor_.push_back(std::move(row));
  seen_.push_back(observation);
}

// Returns minus the logarithm of their likelihood, but for a constant.
double Surrogate::factorise(const std::vector<Observation>& observations) {
  seen_.clear();
  factor_.clear();
  whitened_.clear();
  double sum = 0;
  for (const Observation& observation : observations) {
    take_in(observation);
    sum += std::pow(whitened_.back(), 2) / 2 + std::log(factor_.back().back());
  }
  return sum;
}

void Surrogate::find_weights() {
  weights_ = whitened_;
  for (size_t i = weights_.size(); i-- > 0;) {
    weights_[i] /= factor_[i][i];
    for (size_t j = 0; j < i; ++j) weights_[j] -= factor_[i][j] * weights_[i];
  }
}

double Surrogate::mean_at(const Point& point) const {
  const Observation asked{point, round_};
  double sum = 0;
  for (size_t i = 0; i < weights_.size(); ++i) sum += weights_[i] * covariance(seen_[i], asked);
  return sum;
}

Surrogate::Prediction Surrogate::predict(const Point& point) const {
  const Observation asked{point, round_};
  const std::vector<double> solved = solve_for(asked);
  return {dot_product(solved, whitened_),
          std::sqrt(std::max(0.0, covariance(asked, asked) - dot_product(solved, solved)))};
}

void Surrogate::expect(const Point& point) { take_in({point, round_, mean_at(point)}); }

std::vector<double> Surrogate::importances() const {
  constexpr size_t kDraws = 2000;
  std::vector<double> effects(seen_.front().point.size());
  Stream stream(0, Purpose::search, 0, 0);
  Point point(effects.size());
  for (size_t draw = 0; draw < kDraws; ++draw) {
    for (double& place : point) place = stream.uniform();
    double before = mean_at(point);
    for (size_t a = 0; a < effects.size(); ++a) {
      point[a] = stream.uniform();
      const double after = mean_at(point);
      effects[a] += std::pow(after - std::exchange(before, after), 2);
    }
  }
  const double total = std::reduce(effects.begin(), effects.end());
  for (double& effect : effects) effect = total > 0 ? effect / total : 0;
  return effects;
}

}  // namespace helmholtz
