#include "data/preparation.h"

#include <cmath>

#include "core/error.h"
#include "core/numbers.h"
#include "data/real_rows.h"

namespace helmholtz {
namespace {

// One who carries no shard wants training rows only to show them, unless they stand in for
// validation.
size_t sample_rows(const Dataset& data) {
  return data.range.count > 0 || !has_validation(data.settings) ? 10'000 : 100;
}

}  // namespace

void prepare_binary_rows(const Examples& rows, const RowSplit& split, Dataset& data) {
  Examples train = select_rows(rows, split.train);
  DataSettings& settings = data.settings;
  const auto in_bits = [&](const Examples& grey, const GreyScale& scale, Binarize how) {
    return binarize(grey, scale, how, settings.seed, uint32_t(Split::train));
  };
  data.sample = slice_rows(train, 0, sample_rows(data));
  if (settings.binarize != Binarize::none) {
    const GreyScale& scale = data.profile.grey =
        fit_grey_scale(train, data.profile.schema, settings);
    train = in_bits(train, scale, settings.binarize);
    data.sample = in_bits(data.sample, scale, std::min(settings.binarize, Binarize::once));
  }
  data.profile.means = column_means(train);
  data.shards = deal_shards(std::move(train), data.range);
}

void prepare_cells(const CellTable& table, const RowSplit& split, bool images, Dataset& data) {
  Profile& profile = data.profile;
  if (!profile.coding)
    profile.coding =
        std::make_shared<Coding>(fit_coding(table, split.train, data.settings.bins, images));
  const Examples all = encode_cells(*profile.coding, table);
  Examples train = select_rows(all, split.train);
  data.width = all.width();
  data.sample = slice_rows(train, 0, sample_rows(data));
  data.valid = has_validation(data.settings) ? select_rows(all, split.valid) : data.sample;
  // A unit may count in few rows, or in none, so each gets half a one and half a zero more.
  const std::vector<double> counted = column_means({.bits = train.counted});
  const double half = 0.5 / double(train.count());
  profile.means = column_means(train);
  for (size_t unit = 0; unit < data.width; ++unit)
    profile.means[unit] =
        counted[unit] > 0 ? (profile.means[unit] + half) / (counted[unit] + 2 * half) : 0.5;
  data.shards = deal_shards(std::move(train), data.range);
}

Examples prepare_later(const DataFile& file, const DataSettings& settings, const Profile& profile,
                       Split split, Draw draw) {
  if (file.has_cells()) return encode_cells(*profile.cell_coding(), file.cells);
  return prepare_held_out(file.rows, count_from(0, file.rows.count()), settings, profile, split,
                          draw);
}

void prepare_real_rows(ConstView rows, const RowSplit& split, Dataset& data) {
  DataSettings& settings = data.settings;
  Profile& profile = data.profile;
  std::vector<bool> held_out(rows.rows);
  for (const uint32_t r : split.valid) held_out[r] = true;
  ChosenRows in_order{rows, count_from(0, rows.rows)};
  std::erase_if(in_order.numbers, [&](uint32_t r) { return held_out[r]; });
  const Matrix changed = fit_real_profile(in_order, settings, profile);
  if (changed.rows() > 0) rows = changed;
  for (std::vector<uint32_t>& numbers : deal_rows(split.train, data.range)) {
    data.shards.push_back({.values = whiten(profile.whitening, {rows, std::move(numbers)},
                                            Matrix::unpadded(settings.dimensions))});
  }
  const auto first = std::span(split.train).first(std::min(sample_rows(data), split.train.size()));
  data.sample.values = data.range.is_whole()
                           ? Matrix(data.shards[0].values.view().slice(0, first.size()))
                           : whiten(profile.whitening, {rows, {first.begin(), first.end()}});
}

void prepare_inherited_rows(const Examples& rows, const RowSplit& split, Dataset& data) {
  const auto prepare = [&](std::span<const uint32_t> chosen, Draw draw) {
    return prepare_held_out(rows, {chosen.begin(), chosen.end()}, data.settings, data.profile,
                            Split::train, draw);
  };
  data.sample = prepare(
      std::span(split.train).first(std::min(sample_rows(data), split.train.size())), Draw::now);
  Examples train =
      prepare(split.train, data.settings.binarize == Binarize::afresh ? Draw::later : Draw::now);
  if (!data.profile.whitens()) data.profile.means = column_means(train);
  data.shards = deal_shards(std::move(train), data.range);
}

Examples prepare_held_out(const Examples& rows, std::vector<uint32_t> chosen,
                          const DataSettings& settings, const Profile& profile, Split split,
                          Draw draw) {
  if (profile.whitens()) {
    const Stream noise(settings.seed, Purpose::rounding, uint32_t(split), 1);
    return to_model_space({rows.values, std::move(chosen)}, profile,
                          draw == Draw::now ? &noise : nullptr);
  }
  Examples grey = select_rows(rows, chosen);
  if (grey.binary()) return grey;
  // The file that the scale was fitted on needs no check.
  const bool own_rows = settings.from.empty() && grey.count() < rows.count();
  if (!own_rows && !is_on_scale(rows, profile.grey, settings.binarize)) {
    const std::vector<float> halves(grey.width(), 0.5F);
    return binarize(grey, {halves, halves}, Binarize::threshold, 0, 0);
  }
  const Binarize by_chance = draw == Draw::now ? Binarize::once : Binarize::afresh;
  return binarize(grey, profile.grey,
                  settings.binarize == Binarize::threshold ? Binarize::threshold : by_chance,
                  settings.seed, uint32_t(split));
}

}  // namespace helmholtz
