#include "data/data_loader.h"

#include <fmt/ranges.h>

#include <cmath>

#include "core/limits.h"
#include "core/text.h"
#include "data/bars.h"
#include "data/patches.h"
#include "data/preparation.h"
#include "formats/checksum.h"
#include "formats/images.h"
#include "formats/readers.h"
#include "models/model.h"
#include "settings/options.h"

namespace helmholtz {
namespace {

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
  const ConstBits bits = examples.bits;
  const ConstView values = examples.values;
  uint32_t sum = checksum(bytes_of(std::span(bits.data, bits.rows * bits.stride)));
  const size_t run = values.stride == values.cols ? values.rows : 1;  // rows that lie together
  for (size_t r = 0; r < values.rows; r += run)
    sum = checksum(bytes_of(std::span(values[r], run * values.cols)), sum);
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
                                           Split split, const Dataset& like) {
  const DataSettings& data = settings.data;
  const size_t width = like.width;
  const ReadOptions options{.drop_columns = data.drop_columns,
                            .binary = !is_energy(settings) && data.binarize == Binarize::none,
                            .width = width,
                            .columns = like.columns,
                            .precise = is_energy(settings) && like.whitening.matrix.cols() == 0};
  const bool own_file = !is_photographs(source) && source != kBars;
  const std::string key =
      own_file ? fmt::format("{}\n{}\n{}\n{}", source, options.drop_columns, options.binary,
                             fmt::join(options.columns, "\n"))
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

Examples DataLoader::examples(const Settings& trained, const Dataset& like,
                              const std::string& source) {
  Settings settings = trained;
  if (settings.data.final_examples == 0) settings.data.final_examples = 100'000;
  return to_model_values(read(settings, source, Split::test, like).rows, settings.data,
                         like.whitening, uint32_t(Split::test));
}

void DataLoader::load_training_rows(Settings& settings, Dataset& data) {
  DataSettings& own = settings.data;
  const Source& source = read(settings, own.train, Split::train, data);
  const bool gives_up_rows = own.valid.empty() && source.held_out.count() == 0;
  const RowSplit split = split_rows(source.rows.count(), gives_up_rows, own.seed);
  data.fingerprint = "data=" + source.fingerprint;
  data.width = source.rows.width();
  data.columns = source.rows.columns;
  data.training_rows = split.train.size();
  own.image = image_shape(own, source.rows.image, data.width);
  if (is_energy(settings)) {
    prepare_real_rows(source.rows.values, split, own, data);
  } else {
    prepare_binary_rows(source.rows, split, own, data);
  }
  if (!own.valid.empty()) return;
  const Examples& from = gives_up_rows ? source.rows : source.held_out;
  data.valid = to_model_values(
      select_rows(from,
                  gives_up_rows ? split.valid : split_rows(from.count(), false, own.seed).train),
      own, data.whitening, uint32_t(Split::valid));
}

const Dataset& DataLoader::dataset(const Settings& given, ShardRange range,
                                   const Whitening* whitening) {
  const std::string key = fmt::format(
      "{} {} {} {}\n{}", range.first, range.count, range.total,
      whitening == nullptr ? 0 : checksum(bytes_of(whitening->matrix.view().with_padding())),
      data_key(given));
  if (key == latest_key_) return latest_;
  latest_key_.clear();
  latest_ = {};
  Settings settings = given;
  DataSettings& own = settings.data;
  Dataset data{.range = range, .whitening = whitening == nullptr ? Whitening{} : *whitening};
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
    const Source* found = source.empty() ? nullptr : &read(given, source, split, data);
    data.fingerprint += fmt::format(" {}={}", name, found == nullptr ? "none" : found->fingerprint);
    if (found != nullptr) into = to_model_values(found->rows, own, data.whitening, uint32_t(split));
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
