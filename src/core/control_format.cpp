#include "core/control_format.h"

#include <algorithm>
#include <charconv>

namespace restock::core::control {
namespace {

const char *sentence(const Table &table, const Cut &cut, RecordBatch &batch)
{
    const std::array<std::string_view, 7> parts{"Field \"",
                                                table.fields[cut.faulty_field].name.text,
                                                "\" of table \"",
                                                table.name.text,
                                                "\" ",
                                                describe(cut.fault),
                                                "."};
    size_t size = 1;
    for (const std::string_view part : parts)
        size += part.size();
    char *const start = batch.allocate(size);
    char *out = start;
    for (const std::string_view part : parts)
        out += part.copy(out, part.size());
    *out = '\0';
    return start;
}

core::Field as_text(int64_t number, RecordBatch &batch)
{
    constexpr size_t room = 20;
    char *const start = batch.allocate(room);
    return {start, std::to_chars(start, start + room, number).ptr};
}

} // namespace

Format::Format(const File &file, size_t table, const Characters &characters, Tally &tally)
    : file_(&file), table_(&file.tables[table]), characters_(&characters), tally_(&tally),
      generates_(
          !std::ranges::all_of(table_->fields, [](const Field &field) { return field.is_read(); }))
{
    tally = {};
}

void Format::begin_file()
{
    const Input &input = file_->inputs[++input_];
    splitter_.emplace(input.shape, file_->continuation, *characters_,
                      input.is_inline ? file_->inline_line : 1);
    at_header_ = file_->headers == File::Headers::all_files ||
                 (file_->headers == File::Headers::first_file && input_ == 0);
    discarded_ = 0;
}

bool Format::finished() const
{
    return read_ >= file_->options.load || tally_->reached_discard_limit;
}

size_t Format::split(std::string_view bytes, bool ends_file, RecordBatch &batch)
{
    size_t taken = 0;
    LogicalRecord record;
    while (!batch.full() && !finished()) {
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): each file begins by setting it
        const auto outcome = splitter_->next(bytes.substr(taken), ends_file, batch, record);
        if (outcome != RecordSplitter::Outcome::record)
            return outcome == RecordSplitter::Outcome::end ? bytes.size() : taken;
        taken += record.as_read.bytes.size();
        if (at_header_) {
            at_header_ = false;
            continue;
        }
        record.as_read.number = ++number_;
        if (number_ <= file_->options.skip)
            tally_->skipped++;
        else
            take(record, batch);
    }
    return taken;
}

void Format::take(LogicalRecord &logical, RecordBatch &batch)
{
    read_++;
    Record &record = logical.as_read;
    const Values values(batch.next_fields(), table_->fields.size());
    FieldCutter cutter(logical.text, *characters_, batch);
    // What a partial record says cannot be trusted to discard it.
    const bool is_partial = record.fault != nullptr;
    bool any_selects = is_partial;
    Cut::Verdict verdict = Cut::Verdict::selected;
    for (const Table &table : file_->tables) {
        const Cut cut = cutter.cut(table, &table == table_ ? values : other_values_);
        any_selects |= cut.verdict == Cut::Verdict::selected;
        if (cut.fault != Cut::Fault::none && record.fault == nullptr)
            record.fault = sentence(table, cut, batch);
        if (&table == table_ && !is_partial)
            verdict = cut.verdict;
    }

    if (verdict == Cut::Verdict::selected) {
        if (generates_)
            generate(record, values, batch);
        if (file_->tables.size() > 1)
            review(record);
        batch.add(record);
    } else {
        tally_->all_null += static_cast<uint64_t>(verdict == Cut::Verdict::all_null);
        batch.discard({record.bytes, record.line, record.number});
    }
    if (any_selects)
        selected_++;
    else
        count_discard();
}

void Format::generate(Record &record, Values values, RecordBatch &batch) const
{
    core::Field *next = values.data();
    for (const Field &field : table_->fields) {
        core::Field &value = *next++;
        int64_t number = 0;
        if (field.kind == Field::Kind::constant) {
            value = field.constant.bytes.empty() ? core::Field() : batch.keep(field.constant.bytes);
        } else if (field.kind == Field::Kind::record_number) {
            value = as_text(static_cast<int64_t>(record.number), batch);
        } else if (field.kind == Field::Kind::sequence) {
            if (__builtin_mul_overflow(selected_, field.sequence_step, &number) ||
                __builtin_add_overflow(number, field.sequence_start, &number))
                record.fault = "A SEQUENCE has run past the largest bigint.";
            value = as_text(number, batch);
        }
    }
}

void Format::count_discard()
{
    const std::optional<uint64_t> &common = file_->options.discard_limit;
    const std::optional<uint64_t> &limit = common ? common : file_->inputs[input_].discard_limit;
    tally_->discarded_by_all++;
    tally_->reached_discard_limit = ++discarded_ >= limit.value_or(unlimited);
}

} // namespace restock::core::control
