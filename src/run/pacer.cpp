#include "run/pacer.h"

#include <array>

#include "core/matrix.h"

namespace helmholtz {
namespace {

constexpr double kStrideSeconds = 0.05;
constexpr double kUsualSavePeriod = 60;
constexpr double kLargestSavingShare = 0.005;

}  // namespace

Host among(Host host, size_t run, size_t runs) {
  host.show = [show = host.show, run, runs](Progress progress) {
    progress.run = run;
    progress.runs = runs;
    show(progress);
  };
  return host;
}

Pacer::Pacer(const Team& team, const Host& host, Auto<double> save_every)
    : team_(team),
      host_(host),
      save_every_(save_every),
      next_save_(host.clock() + (save_every.is_auto() ? kUsualSavePeriod : *save_every)) {}

Pacer::Verdict Pacer::perform(Stride& stride, uint64_t units, const std::function<void()>& work) {
  const double start = host_.clock();
  work();
  const double end = host_.clock();
  stride.done += units;
  stride.seconds += end - start;
  if (stride.left() > 0) return Verdict::go_on;

  const double period = save_every_.is_auto() ? kUsualSavePeriod : *save_every_;
  const bool save = team_.leads() && period != 0 && end >= next_save_;
  std::array<double, 3> agreed{host_.stop() ? 1.0 : 0.0, save ? 1.0 : 0.0,
                               std::max(stride.seconds, 1e-9)};
  team_.take_maxima(agreed);
  const double per_second = double(stride.length) / agreed[2];
  const double aim = period > 0 ? std::min(kStrideSeconds, period) : kStrideSeconds;
  stride = {.length = uint64_t(std::clamp(aim * per_second, 1.0, 4.0 * double(stride.length))),
            .per_second = per_second};
  if (agreed[0] > 0) return Verdict::stop;
  return agreed[1] > 0 ? Verdict::save : Verdict::go_on;
}

void Pacer::save(const std::function<void()>& save) {
  const double start = host_.clock();
  team_.together([&] {
    if (team_.leads()) save();
  });
  const double end = host_.clock();
  next_save_ =
      end + (save_every_.is_auto() ? std::max(kUsualSavePeriod, (end - start) / kLargestSavingShare)
                                   : *save_every_);
}

bool Pacer::complete(const Evaluation& evaluation, PartialTally& partial,
                     const std::function<void()>& checkpoint,
                     const std::function<void(const Progress&)>& show) {
  if (!evaluation.continues(partial)) partial = {0, Tally(evaluation.quantities)};
  partial.block_rows = evaluation.block_rows;
  const size_t width = partial.tally.sums.size();
  Stride stride;
  const auto next_pause = [&] { return evaluation.next_pause(partial.blocks, partial.tally); };
  for (uint64_t end = next_pause(); partial.blocks < end; end = next_pause()) {
    // Rank r takes blocks r, r + size and so on. One that it did not finish is marked by a negative
    // count.
    const uint64_t each = std::min(stride.left(), divide_up(end - partial.blocks, team_.size()));
    std::vector<double> all;
    const Verdict verdict = perform(stride, each, [&] {
      std::vector<double> mine(each * width, -1);
      for (uint64_t i = 0; i < each && !host_.stop(); ++i) {
        const uint64_t block = partial.blocks + i * team_.size() + team_.rank();
        if (block >= end) break;
        const Tally tally = evaluation.measure(block, host_.stop);
        if (!host_.stop()) std::ranges::copy(tally.sums, &mine[i * width]);
      }
      all = team_.gather(mine);
    });
    for (uint64_t i = 0; i < each * team_.size(); ++i, ++partial.blocks) {
      const std::span<const double> sums(&all[(i % team_.size() * each + i / team_.size()) * width],
                                         width);
      if (sums[0] < 0) break;
      partial.tally.merge(sums);
    }
    if (partial.blocks == next_pause()) break;
    if (verdict == Verdict::stop) return false;
    if (verdict == Verdict::save) checkpoint();
    show({partial.blocks, evaluation.blocks, stride.per_second * double(team_.size()),
          std::nullopt});
  }
  return true;
}

}  // namespace helmholtz
