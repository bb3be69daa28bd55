#include "analysis/codec/container.h"
#include "data/array_file.h"
#include "data/cell_file.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "formats/checksum.h"
#include "formats/readers.h"
#include "models/family.h"
#include "models/imputation.h"
#include "store/trained_model.h"

namespace helmholtz {
namespace {

TrainedModel codable_model(const Arguments& arguments) {
  TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  require_belief_net(model.fitted(), "coding");
  if (model.profile.coding)
    require_discrete(*model.profile.coding, model.profile.schema.kept_names());
  return model;
}

// What other ways of coding the same rows would take, in bits.
struct Alternatives {
  size_t rows = 0;
  double free_energy = 0;
  double without_bits_back = 0;
  double gzip = 0;

  void add(const TrainedModel& model, const Examples& block) {
    const Figures figures = evaluate_now(model.fitted().plan_evaluation(block, {block.count()}));
    rows += block.count();
    free_energy += double(block.count()) * value_of(figures, "free_energy");
    without_bits_back += double(block.count()) * value_of(figures, "energy");
  }
};

double gzipped_bits(ConstBits block) {
  std::string packed;
  for (size_t r = 0; r < block.rows; ++r)
    packed += bytes_of(block.row(r)).substr(0, divide_up(block.cols, 8));
  return 8 * double(gzipped_size(packed));
}

// Nothing is binarized or dropped, since that could not be undone.
DataFile read_whole_columns(const std::string& source, const ReadOptions& options,
                            const char* rule) {
  return in_context(rule, [&] {
    DataFile file = read_data_file(source, options);
    const size_t columns = count_columns(file.head);
    if (file.has_cells() && columns > file.width() + (file.head.unnamed_index ? 1 : 0))
      refuse("{} has {} more, which would be lost; save it without those that training passed over",
             source, columns - file.width());
    return file;
  });
}

// Bits are coded as they are read.
DataFile compress_bits(const TrainedModel& model, const std::string& source, ReadOptions options,
                       ContainerWriter& writer, Alternatives& others) {
  options.block_rows = block_rows_for(options.schema->width());
  options.take_block = [&](const BitMatrix& block) {
    writer.add_block({block});
    others.add(model, {.bits = block});
    others.gzip += gzipped_bits(block);
  };
  DataFile rest =
      read_whole_columns(source, options, "compress takes exactly the model's columns, of 0 and 1");
  options.take_block(rest.rows.bits);
  return rest;
}

DataFile compress_cells(const TrainedModel& model, const std::string& source, ReadOptions options,
                        ContainerWriter& writer, Alternatives& others) {
  FileText text;
  options.leeway = Leeway::anything;
  options.always_cells = true;
  options.text = &text;
  DataFile file = read_whole_columns(source, options, "compress takes exactly the model's columns");
  const Coding& coding = *model.profile.coding;
  in_context(source, [&] {
    const DetailEncoder encoder(coding, file.cells);
    const size_t block_rows = block_rows_for(coding.decisions.width());
    for (size_t first = 0; first < file.cells.rows; first += block_rows) {
      const CodedCells coded = encoder.encode(first, std::min(block_rows, file.cells.rows - first));
      writer.add_block(coded.rows.rows(), coded.details);
    }
    others.add(model, encode_cells(coding, file.cells));
  });
  others.gzip = 8 * double(gzipped_size(text.bytes()));
  return file;
}

int run_compress(const Arguments& arguments, const Team& /*world*/) {
  const Format format = format_in(arguments);
  const std::string source = arguments.required("data");
  const LaterSource later = later_source_in(arguments);
  const fs::path out = arguments.required("out");
  const TrainedModel model = codable_model(arguments);
  check_output(out, inputs_of(model, file_of(source)));
  BitsBackCoder coder(model.family().belief_net(model.fitted()));
  const auto coding = model.profile.cell_coding();
  const Schema schema = Schema::of_kept(
      coding->columns.size(),
      model.profile.coding ? model.profile.schema.kept_names() : std::vector<std::string>());
  const ReadOptions options{
      .layout = {.header = later.header, .index = later.index}, .schema = &schema, .binary = true};
  Alternatives others;
  replace_file(out, [&](const fs::path& temporary) {
    ContainerWriter writer(temporary, coder, *coding);
    const DataFile file = (model.profile.coding ? compress_cells : compress_bits)(
        model, source, options, writer, others);
    writer.finish(file.rows.image);
    note(file.account);
  });
  const auto rows = double(others.rows);
  const uint64_t bytes = fs::file_size(out);
  Table table;
  table.add_row(
      {{"examples", others.rows},
       {"file_bytes", bytes},
       {"achieved_bits", 8 * double(bytes) / rows},
       {"free_energy_bits", others.free_energy / rows},
       {"without_bits_back_bits", others.without_bits_back / rows},
       {"gzip_bits", others.gzip / rows},
       {"achieved_bits_per_value", 8 * double(bytes) / rows / double(coding->columns.size())},
       {"model_bytes", model.parameters.packed().size() * sizeof(float)}});
  print(format_record(table, format));
  return kDone;
}

int run_decompress(const Arguments& arguments, const Team& /*world*/) {
  const fs::path in = arguments.required("in");
  const fs::path out = arguments.required("out");
  const TrainedModel model = codable_model(arguments);
  check_output(out, inputs_of(model, in));
  (model.profile.coding ? check_cell_format : check_array_format)(out);
  BitsBackCoder coder(model.family().belief_net(model.fitted()));
  const auto coding = model.profile.cell_coding();
  ContainerReader reader(in, coder, *coding);
  const bool images = reader.image().height > 0;
  ArrayPlan plan{"data",
                 reader.rows(),
                 coding->columns.size(),
                 !reader.has_cells(),
                 images ? reader.image() : model.settings().data.image,
                 images};
  if (reader.has_cells()) {
    plan.names = model.profile.schema.kept_names();
    write_cells(out, {plan}, [&] { return texts_of(reader.next_cells()); });
  } else {
    write_array(out, plan, [&] { return Examples{.bits = reader.next_block()}; });
  }
  print(fmt::format("Wrote {} to {}\n", counted(reader.rows(), "row"), out.string()));
  return kDone;
}

}  // namespace

Command compress_command() {
  return {.name = "compress",
          .usage = "compress RUN --data FILE --out FILE",
          .purpose =
              "Codes bits, categories and counts without loss, by getting bits back. It prints the "
              "bits an example "
              "that it achieved, "
              "beside the free energy, the cost with no bits back, and gzip's.",
          .examples = {"compress runs/table --data table.csv --out table.hmbb"},
          .flags = {{"data", "FILE", "Rows with exactly the model's columns"},
                    {"out", "FILE", "Any name"},
                    header_flag(),
                    index_flag(),
                    parameters_flag(),
                    format_flag()},
          .run = run_compress,
          .needs = "a run"};
}

Command decompress_command() {
  return {
      .name = "decompress",
      .usage = "decompress RUN --in FILE --out FILE",
      .purpose =
          "Restores compressed data, on any processor. It needs the parameters that compressed it.",
      .examples = {"decompress runs/table --in table.hmbb --out restored.csv"},
      .flags = {{"in", "FILE", "What compress wrote"},
                {"out", "FILE", "Ending in .npy, .csv, .h5 or .png"},
                parameters_flag()},
      .run = run_decompress,
      .needs = "a run"};
}

}  // namespace helmholtz
