#include "io/data_loader.h"

#include <cmath>

#include "core/limits.h"
#include "core/text.h"
#include "data/bars.h"
#include "data/patches.h"
#include "io/images.h"
#include "io/readers/formats.h"
#include "models/model.h"
#include "settings/options.h"

namespace helmholtz {
namespace {

constexpr size_t kSampleRows = 10'000;

bool is_energy(const Settings& settings) { return settings.model.family == Family::energy; }

// Runs whose keys are equal have equal data.
std::string data_key(const Settings& settings) {
  std::string key;
  for (const auto& [name, value] : describe(settings)) {
    if (name == "model" || find_option(name).section == "Data")
      key += fmt::format("{}={}\n", name, value);
  }
  return key;
}

PatchCutter cut_patches(const Settings& settings, const fs::path& folder, size_t count,
                        size_t held_out, uint32_t split) {
  const DataSettings& data = settings.data;
  if (data.patch_size == 0) refuse("{} is a folder, but the training data is not", folder.string());
  require_memory(12.0 * double(count) * double(padded(data.patch_size * data.patch_size)),
                 "--patches");
  const std::vector<fs::path> files = photographs_in(folder);
  PatchCutter cutter({data.patch_size, files.size(), count, held_out, is_energy(settings)},
                     {data.seed, Purpose::patches, split, 0});
  for (const fs::path& file : files) {
    Matrix image = read_photograph(file);
    if (data.max_image_side > 0) image = scale_down(image, data.max_image_side);
    in_context(file.string(), [&] { cutter.cut(image); });
  }
  if (cutter.patches.count() == 0 || (held_out > 0 && cutter.held_out.count() == 0)) {
    refuse("the photographs in {} are too small to set part of them aside", folder.string());
  }
  return cutter;
}

void settle_grey_levels(DataSettings& data, const Examples& train) {
  if (data.binarize == Binarize::threshold && !std::isnan(data.threshold)) return;
  if (data.white == 0) {
    data.white = std::ranges::max(train.values.view().with_padding());
    if (data.white <= 0) refuse("the training data has no value above 0, so give --white");
  }
  if (std::isnan(data.threshold)) data.threshold = data.white / 2;
}

void check_grey_levels(const Examples& grey, const DataSettings& data) {
  for (size_t r = 0; r < grey.count() && data.binarize != Binarize::threshold; ++r) {
    // Held-out rows may go a little past the training rows' white, but not onto another scale.
    const auto [least, most] = std::ranges::minmax(grey.values.view().row(r));
    if (least < 0 || most > 2 * data.white) {
      refuse("--binarize cannot take {} as a probability where --white is {}",
             least < 0 ? least : most, data.white);
    }
  }
}

// What is measured must stay the same, so only training rows are ever binarized afresh.
Examples to_model_values(Examples rows, const DataSettings& data, uint32_t split) {
  if (data.binarize == Binarize::none || rows.binary()) return rows;
  check_grey_levels(rows, data);
  const bool fixed = data.binarize == Binarize::afresh && split > 0;
  return binarize(rows, data, fixed ? Binarize::once : data.binarize, split);
}

// A table of a square number of columns is taken for images once it is as large as 8 x 8.
ImageShape image_shape(const DataSettings& data, ImageShape known, size_t width) {
  if (data.image.height > 0) {
    if (data.image.height * data.image.width == width) return data.image;
    refuse("--image-shape {}x{} does not fit examples of {} values", data.image.height,
           data.image.width, width);
  }
  const auto side = size_t(std::lround(std::sqrt(width)));
  return known.height == 0 && side >= 8 && side * side == width ? ImageShape{side, side} : known;
}

}  // namespace

std::string fingerprint_of(const Examples& examples) {
  uint32_t sum = 0;
  for (size_t r = 0; r < examples.count(); ++r) {
    sum = checksum(examples.binary() ? bytes_of(examples.bits.view().row(r))
                                     : bytes_of(examples.values.view().row(r)),
                   sum);
  }
  return fmt::format("{}x{}-{:08x}", examples.count(), examples.width(), sum);
}

std::vector<std::string> data_differences(const std::string& before, const std::string& after) {
  std::vector<std::string> found;
  const std::vector<std::string> old_parts = split(before, " ");
  for (const std::string& part : split(after, " ")) {
    if (std::ranges::count(old_parts, part) > 0) continue;
    found.push_back(
        fmt::format("--{} holds other data than before", part.substr(0, part.find('='))));
  }
  return found;
}

const DataLoader::Source& DataLoader::read(const Settings& settings, const std::string& source,
                                           Split split, size_t width) {
  const DataSettings& data = settings.data;
  const ReadOptions options{data.drop_columns,
                            !is_energy(settings) && data.binarize == Binarize::none, width};
  const bool own_file = !is_photographs(source) && source != kBars;
  const std::string key =
      own_file ? fmt::format("{}\n{}\n{}", source, options.drop_columns, options.binary)
               : fmt::format("{}\n{}\n{}", source, uint32_t(split), data_key(settings));
  if (!files_.contains(key)) {
    Source loaded;
    if (source == kBars) {
      if (is_energy(settings))
        refuse("the energy model needs real-valued data, and 'bars' is binary");
      require_memory(
          double(data.final_examples) * double(data.bars.size * data.bars.size + 100) / 4,
          "--final-examples");
      loaded.rows =
          BarsGenerator(data.bars, data.seed)
              .examples(data.final_examples,
                        split == Split::test ? Purpose::test_data : Purpose::validation_data);
    } else if (is_photographs(source)) {
      if (options.binary)
        refuse("{} holds grey photographs: give --model energy, or --binarize", source);
      if (!options.drop_columns.empty()) refuse("--drop-columns does not apply to photographs");
      const size_t few = divide_up(data.patches, 40);
      PatchCutter cutter =
          split == Split::train
              ? cut_patches(settings, source, data.patches, data.valid.empty() ? few : 0, 0)
              : cut_patches(settings, source, few, 0, uint32_t(split));
      loaded = {std::move(cutter.patches), std::move(cutter.held_out), ""};
    } else {
      loaded.rows = read_examples(source, options);
    }
    loaded.fingerprint = source == kBars ? kBars : fingerprint_of(loaded.rows);
    files_.emplace(key, std::move(loaded));
  }
  const Source& found = files_.at(key);
  if (width != 0 && found.rows.width() != width) {
    refuse("{}: its rows have {} values, and the model's data has {}", source, found.rows.width(),
           width);
  }
  return found;
}

Examples DataLoader::examples(const Settings& trained, size_t width, const std::string& source) {
  Settings settings = trained;
  if (settings.data.final_examples == 0) settings.data.final_examples = 100'000;
  return to_model_values(read(settings, source, Split::test, width).rows, settings.data,
                         uint32_t(Split::test));
}

void DataLoader::load_training_rows(Settings& settings, Dataset& data) {
  DataSettings& own = settings.data;
  const Source& source = read(settings, own.train, Split::train, 0);
  const bool gives_up_rows = own.valid.empty() && source.held_out.count() == 0;
  const RowSplit split = split_rows(source.rows.count(), gives_up_rows, own.seed);
  Examples train = select_rows(source.rows, split.train);
  if (own.binarize != Binarize::none) settle_grey_levels(own, train);
  if (own.valid.empty()) {
    const Examples& from = gives_up_rows ? source.rows : source.held_out;
    data.valid = to_model_values(
        select_rows(from,
                    gives_up_rows ? split.valid : split_rows(from.count(), false, own.seed).train),
        own, uint32_t(Split::valid));
  }
  train = to_model_values(std::move(train), own, uint32_t(Split::train));
  data.fingerprint = "data=" + source.fingerprint;
  data.width = train.width();
  data.training_rows = train.count();
  own.image = image_shape(own, train.image, data.width);

  if (is_energy(settings)) {
    if (own.dimensions == 0 && is_photographs(own.train)) own.dimensions = data.width * 7 / 10;
    data.whitening = fit_whitening(train.values, own.dimensions, own.contrast);
    own.dimensions = data.whitening.matrix.cols();
    train.values = whiten(data.whitening, train.values);
    data.sample = Matrix(train.values.view().slice(0, std::min(kSampleRows, train.count())));
  } else {
    data.means = column_means(train);
  }
  data.shards = deal_shards(std::move(train), data.range);
}

const Dataset& DataLoader::dataset(const Settings& given, ShardRange range) {
  const std::string key =
      fmt::format("{} {} {}\n{}", range.first, range.count, range.total, data_key(given));
  if (key == latest_key_) return latest_;
  Settings settings = given;
  DataSettings& own = settings.data;
  Dataset data{.range = range};
  if (own.train == kBars) {
    if (own.binarize != Binarize::none) settle_grey_levels(own, {.values = Matrix(1, 1)});
    data.fingerprint = "data=bars";
    data.width = own.bars.size * own.bars.size;
    data.means.assign(data.width,
                      1 - (1 - own.bars.bar_probability) * (1 - own.bars.noise_probability));
    own.image = image_shape(own, {own.bars.size, own.bars.size}, data.width);
  } else {
    load_training_rows(settings, data);
  }

  const auto load = [&](const char* name, const std::string& source, Split split, Examples& into) {
    const std::string mark =
        source.empty() ? "none" : read(given, source, split, data.width).fingerprint;
    data.fingerprint += fmt::format(" {}={}", name, mark);
    if (!source.empty())
      into = to_model_values(read(given, source, split, data.width).rows, own, uint32_t(split));
    if (is_energy(settings) && into.count() > 0) into.values = whiten(data.whitening, into.values);
  };
  load("valid", validates_on_generator(own) ? std::string(kBars) : own.valid, Split::valid,
       data.valid);
  // Evaluations during training take the first rows, and a file may be sorted.
  if (!own.valid.empty() && own.valid != kBars) {
    data.valid = select_rows(data.valid, split_rows(data.valid.count(), false, own.seed).train);
  }
  load("test", own.test, Split::test, data.test);
  data.settings = own;
  latest_ = std::move(data);
  latest_key_ = key;
  return latest_;
}

Settings settle(Settings settings, const Dataset& data) {
  settings.data = data.settings;
  choose_from_data(settings.model, data);
  return settings;
}

}  // namespace helmholtz
