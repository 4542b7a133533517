#include "core/control_records.h"

#include "core/ascii.h"

namespace restock::core::control {
namespace {

constexpr size_t npos = std::string_view::npos;
using Kind = Continuation::Kind;

// An enclosure that is still open after this much is a bad one, and not a record past the limit.
constexpr size_t max_enclosed_bytes = max_record_bytes / 2;

} // namespace

std::string_view missing_terminator(std::string_view bytes, const RecordShape &shape)
{
    const std::string_view own = shape.terminator.bytes;
    const std::string_view terminator = own.empty() ? "\n" : own;
    return shape.fixed_size != 0 || bytes.ends_with(terminator) ? "" : terminator;
}

// Nothing if its end is not among the bytes yet.
std::optional<RecordSplitter::Piece> RecordSplitter::piece_at(size_t start) const
{
    const std::string_view terminator = shape_->terminator.bytes;
    if (shape_->fixed_size != 0) {
        if (const size_t end = start + shape_->fixed_size; end <= bytes_.size())
            return Piece{start, end, end};
    } else if (terminator.empty()) {
        if (const size_t at = bytes_.find('\n', start); at != npos)
            return Piece{start, at > start && bytes_[at - 1] == '\r' ? at - 1 : at, at + 1};
    } else if (const size_t at = characters_->find(bytes_, terminator, start); at != npos) {
        return Piece{start, at, at + terminator.size()};
    }
    if (!at_end_)
        return std::nullopt;
    size_t stop = bytes_.size();
    while (stop > start && (bytes_[stop - 1] == '\n' || bytes_[stop - 1] == '\r'))
        stop--;
    return Piece{start, stop, bytes_.size()};
}

// An editor may have put a line end after the last record's own terminator.
bool RecordSplitter::is_exhausted(size_t start) const
{
    if (!at_end_ || bytes_.size() - start > 2)
        return false;
    const std::string_view rest = bytes_.substr(start);
    const bool has_lines = shape_->fixed_size == 0 && shape_->terminator.bytes.empty();
    return rest.empty() || (!has_lines && (rest == "\n" || rest == "\r\n"));
}

std::string_view RecordSplitter::text_of(Piece piece) const
{
    return {bytes_.data() + piece.start, piece.stop - piece.start};
}

bool RecordSplitter::is_marked(Piece piece) const
{
    const Condition &condition = continuation_->condition;
    std::string_view text = text_of(piece);
    const size_t length = range_length(condition);
    if (continuation_->kind != Kind::if_last)
        return holds(condition, clamped(text, condition.start, length));
    text = ascii::trim_right(text);
    return holds(condition, text.substr(text.size() - std::min(length, text.size())));
}

// Nothing if that cannot be told yet.
std::optional<bool> RecordSplitter::continues(Piece last, uint64_t pieces) const
{
    if (is_exhausted(last.end))
        return false;
    if (continuation_->kind == Kind::count)
        return pieces < continuation_->count;
    if (continuation_->kind != Kind::if_next)
        return is_marked(last);
    const std::optional<Piece> next = piece_at(last.end);
    return next ? std::optional(is_marked(*next)) : std::nullopt;
}

std::optional<RecordSplitter::Extent> RecordSplitter::extend(Piece first) const
{
    std::optional<Piece> last = first;
    for (uint64_t pieces = 1; last; pieces++) {
        const std::optional<bool> more = continues(*last, pieces);
        if (!more)
            break;
        if (!*more)
            return Extent{last->stop, last->end, pieces};
        last = piece_at(last->end);
    }
    return std::nullopt;
}

// After a bad enclosure, the record is its first line alone.
std::optional<RecordSplitter::Extent> RecordSplitter::extend_over_enclosures(Piece first)
{
    const Delimiters &marks = continuation_->delimiters;
    const Extent alone{first.stop, first.end, 1};
    if (first.end <= unclosed_bytes_ || marks.whitespace || shape_->fixed_size != 0 ||
        characters_->find(text_of(first), marks.opening.bytes, 0) == npos)
        return alone;
    const auto give_up = [&](size_t reached) {
        unclosed_bytes_ = reached;
        return alone;
    };
    Piece last = first;
    uint64_t pieces = 1;
    for (size_t at = 0;; at += marks.terminator.bytes.size()) {
        at = skip_space(bytes_.substr(0, last.stop), at, marks);
        if (bytes_.substr(at, last.stop - at).starts_with(marks.opening.bytes)) {
            bool doubled = false;
            at = find_closing(*characters_, bytes_.substr(0, max_enclosed_bytes),
                              marks.closing.bytes, at + marks.opening.bytes.size(), doubled);
            if (at == npos && !at_end_ && bytes_.size() < max_enclosed_bytes)
                return std::nullopt;
            if (at == npos)
                return give_up(std::min(max_enclosed_bytes, bytes_.size()));
            for (at += marks.closing.bytes.size(); at > last.stop; pieces++) {
                const std::optional<Piece> next = piece_at(last.end);
                if (!next)
                    return std::nullopt;
                if (next->end == last.end || at < next->start)
                    return give_up(at);
                last = *next;
            }
            at = skip_space(bytes_.substr(0, last.stop), at, marks);
            if (at < last.stop && !bytes_.substr(at).starts_with(marks.terminator.bytes))
                return give_up(at);
        }
        at = characters_->find(bytes_.substr(0, last.stop), marks.terminator.bytes, at);
        if (at == npos)
            return Extent{last.stop, last.end, pieces};
    }
}

std::string_view RecordSplitter::assemble(Extent extent, RecordBatch &batch) const
{
    const Kind kind = continuation_->kind;
    const Condition &condition = continuation_->condition;
    // THIS and NEXT drop their columns from every record; LAST never drops its mark.
    const bool drops_mark =
        !continuation_->preserve && (kind == Kind::if_this || kind == Kind::if_next);
    char *const start = batch.allocate(extent.end);
    char *out = start;
    size_t from = 0;
    for (uint64_t i = 0; i < extent.pieces; i++) {
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the extent has counted them
        const Piece piece = *piece_at(from);
        from = piece.end;
        const std::string_view text = text_of(piece);
        const size_t gap = drops_mark ? condition.start : text.size();
        out += clamped(text, 0, gap).copy(out, npos);
        out += clamped(text, gap + range_length(condition), npos).copy(out, npos);
    }
    return {start, static_cast<size_t>(out - start)};
}

// The last record may lack the line end that the others have, but no more.
const char *RecordSplitter::check_fixed_size(std::string_view raw)
{
    const size_t partial = raw.size() % shape_->fixed_size;
    if (partial != 0 && partial + line_end_size_ != shape_->fixed_size)
        return "The file ends in the middle of a fixed-size record.";
    line_end_size_ = raw.ends_with("\r\n") ? 2 : raw.ends_with('\n') ? 1 : 0;
    return nullptr;
}

RecordSplitter::Outcome RecordSplitter::next(std::string_view bytes, bool at_end,
                                             RecordBatch &batch, LogicalRecord &record)
{
    bytes_ = bytes;
    at_end_ = at_end;
    if (is_exhausted(0))
        return Outcome::end;
    const Kind kind = continuation_->kind;
    std::optional<Extent> extent;
    if (const std::optional<Piece> first = piece_at(0))
        extent = kind == Kind::none        ? Extent{first->stop, first->end, 1}
                 : kind == Kind::enclosure ? extend_over_enclosures(*first)
                                           : extend(*first);
    if (!extent)
        return Outcome::needs_more;

    const std::string_view raw(bytes.data(), extent->end);
    record.as_read = {raw, line_};
    record.text = kind == Kind::none || kind == Kind::enclosure
                      ? std::string_view(bytes.data(), extent->stop)
                      : assemble(*extent, batch);
    if (shape_->fixed_size != 0)
        record.as_read.fault = check_fixed_size(raw);
    if (kind == Kind::count && extent->pieces < continuation_->count)
        record.as_read.fault = "The file ends before all the parts of the record.";
    // Where a terminator has a line end, lines are what an editor shows.
    line_ += shape_->terminator.bytes.ends_with('\n') ? std::count(raw.begin(), raw.end(), '\n')
                                                      : static_cast<int64_t>(extent->pieces);
    unclosed_bytes_ -= std::min(unclosed_bytes_, extent->end);
    return Outcome::record;
}

} // namespace restock::core::control
