#include "models/energy/annealing.h"

#include <numbers>

namespace helmholtz {
namespace {

constexpr size_t kMovesBetweenJumps = 4;

// Slow at both ends, and most of all at the model's, where the heavy tails open up.
double mix_at(size_t temperature, size_t temperatures) {
  return 1 -
         std::pow(std::cos(std::numbers::pi / 2 * double(temperature) / double(temperatures)), 3);
}

void roam(Chains& chains, ConstView landmarks, size_t moves, Stream& stream,
          const StopRequest& stop, double agility = 0.05) {
  for (size_t move = 0; move < moves && !stop(); ++move) {
    if (landmarks.rows > 0) chains.jump(landmarks, 1, stream);
    chains.move(1, stream, agility);
  }
}

std::vector<double> anneal(Chains& chains, const Terrain& terrain, bool forwards,
                           size_t temperatures, Stream& stream, const StopRequest& stop) {
  std::vector<double> log_weights(chains.points().rows,
                                  terrain.base.log_partition() * (forwards ? 1 : -1));
  double mix = forwards ? 0 : 1;
  for (size_t t = 1; t <= temperatures && !stop(); ++t) {
    const double next = mix_at(forwards ? t : temperatures - t, temperatures);
    for (size_t c = 0; c < log_weights.size(); ++c)
      log_weights[c] += chains.energy(c, mix) - chains.energy(c, next);
    mix = next;
    chains.move(mix, stream);
    if (t % kMovesBetweenJumps == 0) chains.jump(terrain.landmarks, mix, stream);
  }
  return log_weights;
}

Chains chains_in_base(const Hierarchy& hierarchy, const Terrain& terrain, size_t count,
                      Stream& stream) {
  Chains chains;
  chains.start(hierarchy, terrain.base, terrain.base.draw(count, stream));
  chains.step = 1 / std::sqrt(std::ranges::max(terrain.base.precision.view().row(0)));
  return chains;
}

}  // namespace

Terrain explore(const Hierarchy& hierarchy, ConstView rows, const Stream& source,
                const StopRequest& stop) {
  constexpr size_t kMoves = 40;
  Stream stream = source;
  const DiagonalGaussian unit = DiagonalGaussian::unit(hierarchy.dimensions());
  Matrix found;
  double highest = -HUGE_VAL;
  Chains chains;
  const auto settle = [&](ConstView starts, float step, bool from_afar) {
    chains.start(hierarchy, unit, starts);
    chains.step = step;
    roam(chains, {}, kMoves, stream, stop, 1);
    for (size_t c = 0; c < starts.rows; ++c) {
      if (!from_afar) highest = std::max(highest, chains.energy(c, 1));
      if (chains.energy(c, 1) <= highest)
        found.append(chains.points().row(c));  // the rest got nowhere
    }
  };
  if (rows.rows > 0) settle(rows.slice(0, std::min<size_t>(rows.rows, 64)), 0.3F, false);
  settle(unit.draw(rows.rows >= 64 ? 32 : 96, stream), 0.3F, false);
  for (const float scale : {4.0F, 16.0F, 64.0F, 256.0F, 1024.0F}) {
    Matrix starts = unit.draw(16, stream);
    for (float& value : starts.view().with_padding()) value *= scale;
    settle(starts, 0.3F * scale, true);
  }
  // Jumps now share the chains out among the modes, more nearly by their mass.
  chains.start(hierarchy, unit, found);
  chains.step = 0.3F;
  roam(chains, found, kMoves, stream, stop, 0.5);
  found.append(chains.points());
  return {found, DiagonalGaussian::fitted_to(chains.points()), chains.step};
}

std::vector<double> anneal_forwards(const Hierarchy& hierarchy, const Terrain& terrain,
                                    size_t chains, size_t temperatures, const Stream& source,
                                    const StopRequest& stop) {
  Stream stream = source;
  Chains walkers = chains_in_base(hierarchy, terrain, chains, stream);
  return anneal(walkers, terrain, true, temperatures, stream, stop);
}

std::vector<double> anneal_backwards(const Hierarchy& hierarchy, const Terrain& terrain,
                                     ConstView rows, size_t temperatures, const Stream& source,
                                     const StopRequest& stop) {
  Stream stream = source;
  Chains walkers;
  walkers.start(hierarchy, terrain.base, rows);
  walkers.step = terrain.step;
  roam(walkers, terrain.landmarks, temperatures / 4, stream,
       stop);  // to become like the model's own
  return anneal(walkers, terrain, false, temperatures, stream, stop);
}

Matrix draw_from_model(const Hierarchy& hierarchy, size_t count, Stream& stream) {
  constexpr size_t kFewestChains = 64;
  constexpr size_t kTemperatures = 400;
  constexpr size_t kMovesAfter = 200;
  const Terrain terrain =
      explore(hierarchy, {}, {stream.word(), Purpose::sampling, 0, 0}, never_stop);
  Chains chains = chains_in_base(hierarchy, terrain, std::max(count, kFewestChains), stream);
  const std::vector<double> log_weights =
      anneal(chains, terrain, true, kTemperatures, stream, never_stop);
  chains.resample(log_weights, count, stream);
  roam(chains, terrain.landmarks, kMovesAfter, stream, never_stop, count >= 16 ? 0.05 : 0);
  return Matrix(chains.points());
}

}  // namespace helmholtz
