#include "search/proposal.h"

#include <cmath>
#include <set>

#include "math/random.h"
#include "search/surrogate.h"

namespace helmholtz {
namespace {

constexpr double kLargestGrid = 81;

// Streams of one purpose, kept apart by their shard.
enum class Draws : uint32_t { grid = 1, strata, blind, guided };
Stream stream_for(Draws draws, uint64_t index) {
  return {0, Purpose::search, uint32_t(draws), index};
}

bool is_small_grid(const SearchSpace& space) {
  double size = 1;
  for (const SearchAxis& axis : space.axes) size *= axis.size();
  return size <= kLargestGrid;
}

// Nothing for values that cannot go together, such as VIMCO and one sample.
std::optional<Assignments> if_valid(const Search& search, const Assignments& values) {
  try {
    return search.effective(values);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// The quantile of the triangular distribution over 0 to 1 that peaks at `mode`.
double triangular(double probability, double mode) {
  return probability < mode ? std::sqrt(probability * mode)
                            : 1 - std::sqrt((1 - probability) * (1 - mode));
}

Point draw_near_start(const SearchSpace& space, Stream& stream) {
  Point point = space.start;
  for (double& place : point) place = triangular(stream.uniform(), place);
  return point;
}

// Each finalist's trials form a Latin hypercube, so that few cover every axis.
Assignments propose_blind(const Search& search, size_t trial) {
  const SearchSpace& space = search.space;
  Stream stream = stream_for(Draws::blind, trial);
  Point point = space.start;
  for (size_t a = 0; a < point.size() && trial > 0; ++a) {
    const std::vector<uint32_t> strata =
        permutation(kTrialsPerFinalist,
                    stream_for(Draws::strata, trial / kTrialsPerFinalist * point.size() + a));
    point[a] = triangular(
        (strata[trial % kTrialsPerFinalist] + stream.uniform()) / kTrialsPerFinalist, point[a]);
  }
  for (size_t attempt = 0; attempt < 1000; ++attempt, point = draw_near_start(space, stream)) {
    if (const auto values = if_valid(search, space.values_at(point))) return *values;
  }
  return search.effective(space.values_at(space.start));
}

// How many of the first trials guide this one. The latest third of the trials may still be running.
// Only whole groups count, since more trials could change the winner of another.
size_t guides_of(size_t trial) {
  // Every third trial waits for none, so that there is work for workers that would otherwise be
  // idle.
  if (trial < kTrialsPerFinalist || trial % kGroupSize == kGroupSize - 1) return 0;
  return trial * 2 / 3 / kGroupSize * kGroupSize;
}

// The results of the first so many trials, in the rounds before the last, which would be too long
// a wait. Nothing if one is still to come.
std::optional<std::vector<Observation>> observations_of(Tournament& tournament, size_t trials) {
  std::vector<Observation> seen;
  for (size_t round = 0; round < kLastRound; ++round, trials /= kGroupSize) {
    for (size_t place = 0; place < trials; ++place) {
      const std::optional<double> cost = tournament.cost_of({round, place});
      if (!cost) return std::nullopt;
      const Assignments& values = *tournament.values_of(*tournament.trial_in({round, place}));
      seen.push_back({tournament.search.space.point_of(values), round, *cost});
    }
  }
  return seen;
}

// Draws over the whole space, and small moves from the trials that look best.
std::vector<Point> candidate_points(const SearchSpace& space, const Surrogate& surrogate,
                                    const std::vector<Observation>& seen, Stream& stream) {
  constexpr size_t kCandidates = 900;
  std::map<double, Point> by_promise;
  for (const Observation& one : seen) by_promise[surrogate.mean_at(one.point)] = one.point;
  std::vector<Point> points;
  for (size_t c = 0; c < kCandidates; ++c) {
    Point point = draw_near_start(space, stream);
    const Point& leader =
        std::next(by_promise.begin(), stream.below(std::min<uint32_t>(3, by_promise.size())))
            ->second;
    for (size_t a = 0; a < point.size(); ++a) {
      const double move = 0.35 * (stream.uniform() - stream.uniform());
      if (c % 3 > 0) point[a] = std::clamp(leader[a] + move, 0.0, 1.0);
      const SearchAxis& axis = space.axes[a];
      if (std::isfinite(axis.size())) point[a] = *axis.place_of(axis.value_at(point[a]));
    }
    points.push_back(std::move(point));
  }
  return points;
}

// The new trial whose cost has the lowest bound: its predicted mean less part of its deviation.
// A search of a few dozen trials has no time to explore much more.
Assignments propose_guided(Tournament& tournament, size_t trial) {
  const Search& search = tournament.search;
  const SearchSpace& space = search.space;
  const std::vector<Observation> seen = observations_of(tournament, guides_of(trial)).value();
  Surrogate surrogate(seen);
  Stream stream = stream_for(Draws::guided, trial);
  const std::vector<Point> points = candidate_points(space, surrogate, seen, stream);
  constexpr size_t kMostExpected = 30;
  std::set<Assignments> tried;
  for (size_t earlier = 0; earlier < trial; ++earlier) {
    const Assignments& values = *tournament.values_of(earlier);
    tried.insert(values);
    if (earlier >= guides_of(trial) && earlier + kMostExpected >= trial)
      surrogate.expect(space.point_of(values));
  }
  const auto bound_at = [&](const Point& point) {
    const Surrogate::Prediction prediction = surrogate.predict(point);
    return prediction.mean - 0.6 * prediction.deviation;
  };
  std::map<double, const Point*> ranked;
  for (const Point& point : points) ranked.emplace(bound_at(point), &point);
  // Resolving is slow, so only the first few are judged without their idle values.
  constexpr size_t kShortlist = 20;
  std::map<double, Assignments> shortlist;
  for (const auto& [bound, point] : ranked) {
    const auto values = if_valid(search, space.values_at(*point));
    if (values && tried.insert(*values).second)
      shortlist.emplace(bound_at(space.point_of(*values)), *values);
    if (shortlist.size() == kShortlist) break;
  }
  return shortlist.empty() ? propose_blind(search, trial) : shortlist.begin()->second;
}

}  // namespace

std::vector<Assignments> whole_grid(const Search& search) {
  if (!is_small_grid(search.space)) return {};
  std::vector<SweepAxis> sweeps;
  for (const SearchAxis& axis : search.space.axes) {
    SweepAxis& sweep = sweeps.emplace_back(SweepAxis{axis.name, axis.listed});
    for (size_t i = 0; axis.whole && double(i) < axis.size(); ++i)
      sweep.values.push_back(fmt::format("{:.0f}", axis.low + double(i)));
  }
  const std::vector<Assignments> all = combinations(sweeps);
  std::vector<Assignments> grid{search.effective(search.space.values_at(search.space.start))};
  for (const uint32_t index : permutation(all.size(), stream_for(Draws::grid, 0))) {
    const auto values = if_valid(search, all[index]);
    if (values && std::ranges::count(grid, *values) == 0) grid.push_back(*values);
  }
  return grid;
}

bool can_propose(Tournament& tournament, size_t trial) {
  if (guides_of(trial) == 0 || is_small_grid(tournament.search.space)) return true;
  for (size_t earlier = trial; earlier-- > 0;) {
    if (tournament.values_of(earlier) == nullptr) return false;
  }
  return observations_of(tournament, guides_of(trial)).has_value();
}

Assignments propose(Tournament& tournament, size_t trial) {
  const Search& search = tournament.search;
  if (is_small_grid(search.space)) return whole_grid(search).at(trial);
  return guides_of(trial) == 0 ? propose_blind(search, trial) : propose_guided(tournament, trial);
}

}  // namespace helmholtz
