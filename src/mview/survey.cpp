#include "mview/survey.h"

#include "mview/states.h"
#include "pg/catalog.h"
#include "pg/catalog_cache.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

const char *why_unusable(Survey &survey, Relation table)
{
    const Mview &mview = survey.mview;
    if (const char *why = why_untrusted(mview))
        return why;
    if (!is_partitioned(table) && find_inheritance_children(mview.table, NoLock) != NIL)
        return "other tables inherit from the view's table";
    survey.definition = read_definition(mview);
    if (const char *varies = survey.definition.determinism.varies)
        return psprintf("the query %s", varies);
    if (const Oid denied = unreadable_table(survey.definition.query, false); OidIsValid(denied))
        return psprintf("the view's owner may not read \"%s\"", get_rel_name(denied));
    for (const BaseTable &base : survey.definition.tables)
        if (with_ancestors(base.relid).contains(mview.table))
            return "the query reads the view itself";
    return match_columns(survey.definition.query, table, mview.column_positions, survey.columns);
}

bool is_partitioned_by(const Survey &survey, Relation table, const Mapping &mapping)
{
    PartitionKey key = RelationGetPartitionKey(table);
    if (static_cast<size_t>(key->partnatts) != mapping.columns.size())
        return false;
    const Vector<TargetEntry *> outputs = output_columns(survey.definition.query);
    for (int i = 0; i < key->partnatts; i++) {
        const int column = mapping.columns[i];
        if (key->partattrs[i] != survey.columns[column] ||
            !is_ordinary_key(key, i, as_node(outputs[column]->expr)))
            return false;
    }
    return true;
}

void find_layout(Survey &survey, Relation table, const PendingChanges &pending)
{
    const Mappings mappings = find_mappings(survey.definition);
    if (mappings.possible.empty()) {
        survey.why_no_layout = mappings.why_none;
        return;
    }
    const int column = mappings.possible[0].columns[0];
    survey.why_no_layout =
        psprintf("the view's table is not partitioned by a column such as \"%s\"",
                 get_attname(survey.mview.table, survey.columns[column], false));
    for (const Mapping &mapping : mappings.possible) {
        if (!is_partitioned(table) || !is_partitioned_by(survey, table, mapping))
            continue;
        survey.layout = Layout::of(survey.definition, mapping, survey.mview.table,
                                   survey.mview.prebuilt, pending, survey.snapshot);
        survey.why_no_layout = "the bounds of the view's partitions do not fit the fact table's";
        if (survey.layout.has_value())
            return;
    }
}

// Fingerprints come before the snapshot. In the other order, a writer could disable the triggers,
// write and enable them in between, and be in neither.
class Fingerprints {
public:
    Fingerprints(Survey &survey, const PendingChanges &pending)
    {
        const Definition &definition = survey.definition;
        for (size_t i = 0; i < definition.tables.size(); i++) {
            const BaseTable &table = definition.tables[i];
            const TriggerSet triggers = TriggerSet::of(survey.mview.id, table);
            survey.leaves.push_back(pending.leaves_of(table.relid, table.entry->inh));
            for (const Oid leaf : survey.leaves.back()) {
                const Source source{
                    leaf, definition.is_fact(i) ? Source::Role::fact : Source::Role::other,
                    triggers,
                    pending.attaches(leaf) ? LeafPrint{} : fingerprint_leaf(leaf, triggers)};
                if (source.print.untracked != nullptr)
                    survey.untracked.push_back(leaf);
                (definition.is_fact(i) ? facts : others).push_back(source);
            }
        }
        std::sort(facts.begin(), facts.end(),
                  [](const Source &a, const Source &b) { return a.leaf < b.leaf; });
    }

    // A leaf that was attached since gets no fingerprint, so it will not pass for unchanged.
    Source fact(Oid leaf) const
    {
        const Source *found = std::partition_point(
            facts.begin(), facts.end(), [&](const Source &source) { return source.leaf < leaf; });
        return found != facts.end() && found->leaf == leaf
                   ? *found
                   : Source{leaf, Source::Role::fact, {}, {}};
    }

    Vector<Source> facts;
    Vector<Source> others;
};

void add_part(Survey &survey, const Part &part, const Fingerprints &fingerprints)
{
    PartSurvey &result = survey.parts.push_back({});
    result.part = part;
    result.is_new = !OidIsValid(part.relid);
    Vector<Source> &sources = result.sources;
    for (const Oid leaf : part.leaves)
        if (sources.push_back({leaf, Source::Role::own, {}, fingerprint_leaf(leaf, {})})
                .print.untracked != nullptr)
            survey.untracked.push_back(leaf);
    for (const Source &source : fingerprints.others)
        sources.push_back(source);
    if (!survey.layout.has_value()) {
        for (const Source &source : fingerprints.facts)
            sources.push_back(source);
        return;
    }
    for (const size_t piece : part.pieces)
        for (const Oid leaf : survey.layout->pieces[piece].leaves)
            sources.push_back(fingerprints.fact(leaf));
    // When a partition goes, its keys fall to the default one.
    for (const Part &other : survey.layout->parts)
        if (part.bound->is_default && OidIsValid(other.relid))
            sources.push_back({other.relid, Source::Role::sibling, {}, {}});
}

void take_snapshot(Survey &survey, Snapshot given)
{
    if (given == InvalidSnapshot)
        CommandCounterIncrement();
    survey.snapshot = given != InvalidSnapshot ? given : RegisterSnapshot(GetLatestSnapshot());
}

void find_parts(Survey &survey, Relation table, const PendingChanges &pending, Snapshot snapshot)
{
    const Fingerprints fingerprints(survey, pending);
    take_snapshot(survey, snapshot);
    find_layout(survey, table, pending);

    survey.fingerprint = survey.definition.fingerprint;
    for (const AttrNumber column : survey.columns)
        survey.fingerprint = hash_combine64(survey.fingerprint, column);
    const Oid view = survey.mview.table;
    if (!survey.layout.has_value()) {
        add_part(survey, {view, nullptr, pending.leaves_of(view), {}}, fingerprints);
        return;
    }
    for (const Part &part : survey.layout->parts)
        add_part(survey, part, fingerprints);
}

// Its fingerprints are then only older, which errs towards stale.
bool still_describes_parts(const Survey &earlier)
{
    CommandCounterIncrement();
    return earlier.catalogs == catalog_generation() && earlier.layout.has_value() &&
           !earlier.layout->depends_on_rows;
}

} // namespace

Vector<Oid> PartSurvey::leaves(Source::Role role) const
{
    Vector<Oid> found;
    for (const Source &source : sources)
        if (source.role == role)
            found.push_back(source.leaf);
    return found;
}

const char *PartSurvey::why_untracked() const
{
    for (const Source &source : sources)
        if (source.print.untracked != nullptr)
            return source.print.untracked;
    return nullptr;
}

const char *Survey::why_untracked(const PartSurvey &part) const
{
    if (definition.determinism.untracked != nullptr)
        return psprintf("the query %s", definition.determinism.untracked);
    for (const BaseTable &table : definition.tables)
        if (const char *why = why_untrackable(mview.id, table))
            return why;
    return part.why_untracked();
}

Vector<PartSurvey> Survey::unjudged_parts() const
{
    Vector<PartSurvey> copies;
    copies.reserve(parts.size());
    for (const PartSurvey &known : parts) {
        PartSurvey &part = copies.push_back({});
        part.part = known.part;
        part.sources = known.sources;
        part.is_new = known.is_new;
    }
    return copies;
}

BaseTable Survey::own_table() const
{
    BaseTable table{};
    table.relid = mview.table;
    return table;
}

const char *match_columns(const Query *query, Relation table, std::span<const int64> positions,
                          Vector<AttrNumber> &columns)
{
    Vector<Form_pg_attribute> present;
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (!TupleDescAttr(RelationGetDescr(table), i)->attisdropped)
            present.push_back(TupleDescAttr(RelationGetDescr(table), i));
    const Vector<TargetEntry *> outputs = output_columns(query);
    if (present.size() != outputs.size() || positions.size() != outputs.size())
        return psprintf("the table has %zu columns, and the query has %zu", present.size(),
                        outputs.size());
    for (size_t i = 0; i < outputs.size(); i++) {
        const auto *column = present[positions[i]];
        const Oid type = exprType(as_node(outputs[i]->expr));
        if (column->atttypid != type)
            return psprintf("column \"%s\" has type %s in the table, and %s in the query",
                            NameStr(column->attname), format_type_be(column->atttypid),
                            format_type_be(type));
        if (column->attgenerated != '\0')
            return psprintf("column \"%s\" is generated", NameStr(column->attname));
        columns.push_back(column->attnum);
    }
    return nullptr;
}

Survey *survey_mview(const Mview &mview, const PendingChanges &pending, Snapshot snapshot,
                     const Survey *earlier)
{
    auto *survey = make<Survey>();
    survey->mview = mview;
    AcceptInvalidationMessages();
    survey->catalogs = catalog_generation();
    Relation table = table_open(mview.table, AccessShareLock);
    survey->unusable = why_unusable(*survey, table);
    if (survey->unusable != nullptr) {
        table_close(table, NoLock);
        return survey;
    }

    if (earlier != nullptr && still_describes_parts(*earlier)) {
        *survey = *earlier;
        survey->parts = earlier->unjudged_parts();
        take_snapshot(*survey, snapshot);
    } else {
        find_parts(*survey, table, pending, snapshot);
    }
    table_close(table, NoLock);
    judge_parts(*survey, pending);
    if (mview.keep_history && !survey->layout.has_value())
        survey->unusable = psprintf("history cannot be kept, because %s", survey->why_no_layout);
    return survey;
}

} // namespace restock
