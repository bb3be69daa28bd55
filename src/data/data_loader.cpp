#include "data/data_loader.h"

#include <set>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "data/bars.h"
#include "data/patches.h"
#include "formats/checksum.h"
#include "formats/images.h"
#include "models/model.h"
#include "settings/options.h"

namespace helmholtz {
namespace {

// Runs whose keys are equal have equal data.
std::string data_key(const Settings& settings) {
  std::string key;
  for (const auto& [name, value] : describe(settings)) {
    if (find_option(name).section == "Family" || find_option(name).section == "Data")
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

ImageShape image_shape(const DataSettings& data, ImageShape known, size_t width) {
  if (data.image.height == 0) return known.height > 0 ? known : square_image(width);
  if (data.image.height * data.image.width == width) return data.image;
  refuse("--image-shape {}x{} does not fit examples of {} values", data.image.height,
         data.image.width, width);
}

// Patches are cut at random places, so here it is the files that have to differ.
bool are_same_photographs(const std::string& first, const std::string& second) {
  const auto checksums = [](const std::string& folder) {
    std::multiset<uint32_t> sums;
    for (const fs::path& file : photographs_in(folder)) sums.insert(checksum(read_file(file)));
    return sums;
  };
  return is_photographs(first) && is_photographs(second) && checksums(first) == checksums(second);
}

// Files whose keys are equal are read alike.
std::string reading_key(const std::string& source, const ReadOptions& options) {
  const LayoutSettings& layout = options.layout;
  const auto answer = [](std::optional<bool> given) { return given ? int(*given) : -1; };
  std::string key = fmt::format("{}\n{}\n{} {} {} {}", source, layout.drop_columns, options.binary,
                                answer(layout.header), answer(layout.index), layout.guesses);
  if (options.schema == nullptr) return key;
  for (const Schema::Column& column : options.schema->columns)
    key += fmt::format("\n{} {}", int(column.use), column.name);
  return key;
}

}  // namespace

std::string fingerprint_part(const std::string& fingerprint, const std::string& option) {
  for (const std::string& part : split(fingerprint, " ")) {
    if (part.starts_with(option + '=')) return part.substr(option.size() + 1);
  }
  return "";
}

std::vector<std::string> data_differences(const std::string& before, const std::string& after) {
  std::vector<std::string> found;
  for (const char* option : {"data", "valid", "test"}) {
    if (fingerprint_part(before, option) != fingerprint_part(after, option))
      found.push_back(fmt::format("--{} holds other data than before", option));
  }
  return found;
}

DataLoader::Source DataLoader::read_source(const Settings& settings, const std::string& source,
                                           Split split, const ReadOptions& options) {
  const DataSettings& data = settings.data;
  if (is_table(source)) return {read_data_file(source, options)};
  if (source == kBars) {
    if (is_energy(settings))
      refuse("the energy model needs real-valued data, and 'bars' is binary");
    require_memory(double(data.final_examples) * double(data.bars.size * data.bars.size + 100) / 4,
                   "--final-examples");
    const Purpose purpose = split == Split::test ? Purpose::test_data : Purpose::validation_data;
    return {{BarsGenerator(data.bars, data.seed).examples(data.final_examples, purpose)}};
  }
  if (options.binary)
    refuse("{} holds grey photographs: give --model energy, or --binarize", source);
  if (!data.layout.drop_columns.empty()) refuse("--drop-columns does not apply to photographs");
  const size_t few = divide_up(data.patches, 40);
  PatchCutter cutter =
      split == Split::train
          ? cut_patches(settings, source, data.patches, data.valid.empty() ? few : 0, 0)
          : cut_patches(settings, source, few, 0, uint32_t(split));
  const size_t width = cutter.patches.width();
  const std::string account =
      fmt::format("Read {}: {} patches of {} pixels from {}", source, cutter.patches.count(), width,
                  counted(photographs_in(source).size(), "photograph"));
  return {{std::move(cutter.patches), Schema::of_kept(width), account}, std::move(cutter.held_out)};
}

const DataLoader::Source& DataLoader::read(const Settings& settings, const std::string& source,
                                           Split split, const Profile& profile) {
  const ReadOptions options{
      .layout = settings.data.layout,
      .schema = split == Split::train ? nullptr : &profile.schema,
      .binary = !is_energy(settings) && settings.data.binarize == Binarize::none,
      .precise = is_energy(settings) && !profile.whitens()};
  const std::string key =
      is_table(source) ? reading_key(source, options)
                       : fmt::format("{}\n{}\n{}", source, uint32_t(split), data_key(settings));
  if (!files_.contains(key)) {
    Source loaded = read_source(settings, source, split, options);
    loaded.fingerprint = source == kBars ? kBars : fingerprint_of(loaded.rows);
    if (!loaded.account.empty()) accounts_.push_back(loaded.account);
    files_.emplace(key, std::move(loaded));
  }
  const Source& found = files_.at(key);
  if (options.schema != nullptr && found.rows.width() != options.schema->width()) {
    refuse("{}: its rows have {} values, and the model's data has {}", source, found.rows.width(),
           options.schema->width());
  }
  return found;
}

LaterData DataLoader::later_data(const Settings& trained, const Profile& profile,
                                 const std::string& source, Draw draw) {
  Settings settings = trained;
  if (settings.data.final_examples == 0) settings.data.final_examples = 100'000;
  const Source& found = read(settings, source, Split::test, profile);
  return {in_context(source,
                     [&] {
                       return prepare_held_out(found.rows, count_from(0, found.rows.count()),
                                               settings.data, profile, Split::test, draw);
                     }),
          found.fingerprint};
}

const DataLoader::Source& DataLoader::load_training_rows(const Settings& settings, Dataset& data) {
  DataSettings& own = data.settings;
  const Source& source = read(settings, own.train, Split::train, data.profile);
  const RowSplit split =
      split_rows(source.rows.count(), gives_up_rows(own) ? own.holdout : 0, own.seed);
  data.fingerprint = "data=" + source.fingerprint;
  data.width = source.rows.width();
  data.profile.schema = source.schema;
  data.profile.training_rows = split.train.size();
  const ImageShape image = image_shape(own, source.rows.image, data.width);
  if (is_energy(settings)) {
    prepare_real_rows(source.rows.values, split, data);
  } else {
    prepare_binary_rows(source.rows, split, data);
  }
  own.image = image;
  const auto hold_out = [&](const Examples& from, std::vector<uint32_t> rows) {
    data.valid = in_context(own.train, [&] {
      return prepare_held_out(from, std::move(rows), own, data.profile, Split::valid);
    });
  };
  if (!split.valid.empty()) hold_out(source.rows, split.valid);
  if (source.held_out.count() > 0)
    hold_out(source.held_out, split_rows(source.held_out.count(), 0, own.seed).train);
  if (!has_validation(own)) data.valid = data.sample;
  return source;
}

const Dataset& DataLoader::dataset(const Settings& given, ShardRange range, const Profile* stored) {
  const bool whitened = stored != nullptr && stored->whitens();
  const std::string key =
      fmt::format("{} {} {} {}\n{}", range.first, range.count, range.total,
                  whitened ? checksum(bytes_of(stored->whitening.matrix.view().with_padding())) : 0,
                  data_key(given));
  if (key == latest_key_) return latest_;
  latest_key_.clear();
  latest_ = {};
  Dataset data{.settings = given.data, .profile = whitened ? *stored : Profile{}, .range = range};
  DataSettings& own = data.settings;
  std::vector<std::pair<std::string, const Source*>> splits;  // by their options
  if (own.train == kBars) {
    data.fingerprint = "data=bars";
    data.width = own.bars.size * own.bars.size;
    data.profile.schema = Schema::of_kept(data.width);
    data.profile.means = BarsGenerator(own.bars, own.seed).means();
    own.image = image_shape(own, {own.bars.size, own.bars.size}, data.width);
    if (own.binarize !=
        Binarize::none) {  // for held-out files, which have no training rows to go by
      fit_grey_scale({.values = Matrix(1, data.width)}, {}, own);
      data.profile.grey = shared_grey_scale(own, data.width);
    }
  } else {
    splits.emplace_back("data", &load_training_rows(given, data));
  }

  const auto load = [&](const char* option, const std::string& source, Split split,
                        Examples& into) {
    const Source* found = source.empty() ? nullptr : &read(given, source, split, data.profile);
    data.fingerprint +=
        fmt::format(" {}={}", option, found == nullptr ? "none" : found->fingerprint);
    if (found == nullptr) return;
    into = in_context(source, [&] {
      return prepare_held_out(found->rows, count_from(0, found->rows.count()), own, data.profile,
                              split);
    });
    if (source == kBars || own.layout.guesses) return;
    for (const auto& [earlier, other] : splits) {
      if (are_same_rows(other->rows, found->rows) ||
          are_same_photographs(earlier == "data" ? own.train : own.valid, source))
        refuse("--{} holds the same data as --{}, so its figures would be too good", option,
               earlier);
    }
    splits.emplace_back(option, found);
  };
  load("valid", validates_on_generator(own) ? std::string(kBars) : own.valid, Split::valid,
       data.valid);
  // Evaluations during training take the first rows, and a file may be sorted.
  if (!own.valid.empty() && own.valid != kBars) {
    data.valid = select_rows(data.valid, split_rows(data.valid.count(), 0, own.seed).train);
  }
  load("test", own.test, Split::test, data.test);
  latest_ = std::move(data);
  latest_key_ = key;
  return latest_;
}

Settings settle(Settings settings, const Dataset& data) {
  settings.data = data.settings;
  choose_from_data(settings.model, settings.edition, data);
  if (settings.loop.eval_every == kEvalEveryAuto)
    settings.loop.eval_every = usual_eval_period(settings.model, data);
  return settings;
}

}  // namespace helmholtz
