#include "data/data_loader.h"

#include <array>
#include <set>

#include "core/error.h"
#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "data/bars.h"
#include "data/patches.h"
#include "formats/checksum.h"
#include "formats/images.h"

namespace helmholtz {
namespace {

PatchCutter cut_patches(const DataSettings& data, const fs::path& folder, size_t count,
                        size_t held_out, uint32_t split) {
  if (data.patch_size == 0) refuse("{} is a folder, but the training data is not", folder.string());
  require_memory(12.0 * double(count) * double(padded(data.patch_size * data.patch_size)),
                 "--patches");
  const std::vector<fs::path> files = photographs_in(folder);
  PatchCutter cutter({data.patch_size, files.size(), count, held_out, data.input == Input::reals},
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

ReadOptions options_for_training(const DataSettings& settings, const Profile& profile) {
  return {.layout = settings.layout,
          .binary = codes_cells(settings),
          .precise = settings.input == Input::reals && !profile.whitens(),
          .leeway = codes_cells(settings) ? Leeway::anything : Leeway::none,
          .always_cells = settings.kinds != KindSettings{},
          .kinds = settings.kinds};
}

bool fits_coding(const CellTable& table, const Coding& coding) {
  return std::ranges::equal(table.columns, coding.columns,
                            [](const CellColumn& cells, const Column& column) {
                              return !column.is_ordered() || cells.kind != ColumnKind::categorical;
                            });
}

bool are_same_data(const DataFile& first, const DataFile& second) {
  if (!first.has_cells() || !second.has_cells())
    return first.has_cells() == second.has_cells() && are_same_rows(first.rows, second.rows);
  std::array hashes{row_hashes(first.cells), row_hashes(second.cells)};
  for (std::vector<uint64_t>& rows : hashes) std::ranges::sort(rows);
  return hashes[0] == hashes[1];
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

}  // namespace

ReadOptions options_for_cells(const LayoutSettings& layout, const Profile& profile) {
  return {.layout = layout,
          .schema = &profile.schema,
          .binary = true,
          .leeway = profile.coding ? Leeway::anything : Leeway::gaps,
          .always_cells = true,
          .coding = profile.coding.get()};
}

ReadOptions options_for_later(const DataSettings& settings, const Profile& profile) {
  if (!codes_cells(settings)) return {.layout = settings.layout, .schema = &profile.schema};
  ReadOptions options = options_for_cells(settings.layout, profile);
  options.always_cells = profile.coding != nullptr;
  return options;
}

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

DataLoader::Source DataLoader::read_source(const DataSettings& data, const std::string& source,
                                           Split split, const ReadOptions& options) {
  if (is_table(source)) return {read_data_file(source, options)};
  if (source == kBars) {
    if (data.input == Input::reals)
      refuse("this model needs real-valued data, and 'bars' is binary");
    require_memory(double(data.final_examples) * double(data.bars.size * data.bars.size + 100) / 4,
                   "--final-examples");
    const Purpose purpose = split == Split::test ? Purpose::test_data : Purpose::validation_data;
    return {{BarsGenerator(data.bars, data.seed).examples(data.final_examples, purpose)}};
  }
  if (options.binary)
    refuse("{} holds grey photographs: give --model energy, or --binarize", source);
  if (!data.layout.drop_columns.empty()) refuse("--drop-columns does not apply to photographs");
  const size_t few = divide_up(data.patches, 40);
  PatchCutter cutter = split == Split::train ? cut_patches(data, source, data.patches,
                                                           data.valid.empty() ? few : 0, 0)
                                             : cut_patches(data, source, few, 0, uint32_t(split));
  const size_t width = cutter.patches.width();
  const std::string account =
      fmt::format("Read {}: {} patches of {} pixels from {}", source, cutter.patches.count(), width,
                  counted(photographs_in(source).size(), "photograph"));
  return {{std::move(cutter.patches), Schema::of_kept(width), account}, std::move(cutter.held_out)};
}

const DataLoader::Source& DataLoader::read(const DataSettings& settings, const std::string& source,
                                           Split split, const Profile& profile) {
  const bool is_new = split == Split::train;
  const ReadOptions options =
      is_new ? options_for_training(settings, profile) : options_for_later(settings, profile);
  Reading reading{source, settings, split, is_new ? Schema() : profile.schema,
                  options.always_cells};
  if (is_table(source)) {
    reading.settings = {.input = options.binary ? Input::bits : Input::reals,
                        .layout = options.layout,
                        .kinds = options.kinds};
    reading.split = std::min(split, Split::valid);
  }
  auto entry = std::ranges::find(files_, reading,
                                 [](const auto& file) -> const Reading& { return file.first; });
  if (entry == files_.end()) {
    Source loaded = read_source(settings, source, split, options);
    loaded.fingerprint =
        loaded.has_cells() ? fingerprint_of(loaded.cells) : fingerprint_of(loaded.rows);
    if (source == kBars) loaded.fingerprint = kBars;
    if (!loaded.account.empty()) accounts_.push_back(loaded.account);
    entry = files_.emplace(entry, std::move(reading), std::move(loaded));
  }
  const Source& found = entry->second;
  if (options.schema != nullptr && found.width() != options.schema->width()) {
    refuse("{}: its rows have {} values, and the model's data has {}", source, found.width(),
           options.schema->width());
  }
  return found;
}

LaterData DataLoader::later_data(const DataSettings& trained, const Profile& profile,
                                 const std::string& source, Draw draw) {
  DataSettings settings = trained;
  if (settings.final_examples == 0) settings.final_examples = 100'000;
  const Source& found = read(settings, source, Split::test, profile);
  return {in_context(source,
                     [&] { return prepare_later(found, settings, profile, Split::test, draw); }),
          found.fingerprint};
}

const DataLoader::Source& DataLoader::load_training_rows(const DataSettings& settings,
                                                         Dataset& data) {
  DataSettings& own = data.settings;
  // A run that has its profile from another reads its rows as that would read any later file.
  const bool inherits = !own.from.empty();
  const Source& source =
      read(settings, own.train, inherits && is_table(own.train) ? Split::valid : Split::train,
           data.profile);
  const RowSplit split = split_rows(source.count(), gives_up_rows(own) ? own.holdout : 0, own.seed);
  data.fingerprint = "data=" + source.fingerprint;
  data.width = source.width();
  // The coding of other data or options is left for the check on resuming to refuse.
  if (!inherits && data.profile.coding && !fits_coding(source.cells, *data.profile.coding))
    data.profile = {};
  if (!inherits) data.profile.schema = source.schema;
  data.profile.training_rows = split.train.size();
  const ImageShape image = image_shape(own, source.rows.image, data.width);
  if (source.has_cells()) {
    if (inherits) data.profile.coding = data.profile.cell_coding();
    in_context(own.train, [&] { prepare_cells(source.cells, split, image.height > 0, data); });
    own.image = image;
    const std::string kinds =
        kinds_in_words(*data.profile.coding, data.profile.schema.kept_names());
    if (!accounts_.empty() && accounts_.back() == source.account) accounts_.push_back(kinds);
    return source;
  }
  if (own.bins > 0) refuse("--bins would have no effect: {} holds only bits", own.train);
  if (inherits) {
    in_context(own.train, [&] { prepare_inherited_rows(source.rows, split, data); });
  } else if (settings.input == Input::reals) {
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
  if (!has_validation(own) && !data.profile.whitens()) data.valid = data.sample;
  if (!has_validation(own) && data.profile.whitens())
    hold_out(source.rows,
             {split.train.begin(), split.train.begin() + ptrdiff_t(data.sample.count())});
  return source;
}

const Dataset& DataLoader::dataset(const DataSettings& given, ShardRange range,
                                   const Profile* stored) {
  const bool is_stored = stored != nullptr && stored->is_fitted();
  const bool same_fit = is_stored ? latest_.profile.has_fit_of(*stored) : !latest_was_stored_;
  if (latest_given_ == given && latest_.range == range && same_fit) return latest_;
  latest_given_.reset();
  latest_ = {};
  Dataset data{
      .settings = given,
      .profile = is_stored || (stored != nullptr && !given.from.empty()) ? *stored : Profile{},
      .range = range};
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
    into = in_context(source, [&] { return prepare_later(*found, own, data.profile, split); });
    if (source == kBars || own.layout.guesses) return;
    for (const auto& [earlier, other] : splits) {
      if (are_same_data(*other, *found) ||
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
  latest_given_ = given;
  latest_was_stored_ = is_stored;
  return latest_;
}

}  // namespace helmholtz
