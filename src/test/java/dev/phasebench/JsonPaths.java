package dev.phasebench;

import dev.phasebench.result.Json;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import tools.jackson.databind.BeanProperty;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.jsonFormatVisitors.JsonAnyFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonArrayFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonBooleanFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonFormatTypes;
import tools.jackson.databind.jsonFormatVisitors.JsonFormatVisitable;
import tools.jackson.databind.jsonFormatVisitors.JsonFormatVisitorWrapper;
import tools.jackson.databind.jsonFormatVisitors.JsonIntegerFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonMapFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonNumberFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonObjectFormatVisitor;
import tools.jackson.databind.jsonFormatVisitors.JsonStringFormatVisitor;

/** Flattens JSON into lines of text, one for each key, so that two documents can be compared as sets. */
public final class JsonPaths {
    private JsonPaths() {}

    /** Each key that a document has, with its type, as in {@code state.winners[].model string}. */
    public static Set<String> types(String path, JsonNode json) {
        var lines = new TreeSet<String>();
        String type = json.isIntegralNumber() ? "integer" : json.getNodeType().name();
        lines.add(path + " " + type.toLowerCase(Locale.ROOT));
        if (json.isObject()) {
            json.forEachEntry((key, value) -> lines.addAll(types(path + "." + key, value)));
        } else if (json.isArray()) {
            json.forEach(item -> lines.addAll(types(path + "[]", item)));
        }
        return lines;
    }

    /** Each value of a document, as in {@code plan.phases[0] = "smoke"}, and the length of each array. */
    public static Set<String> values(String path, JsonNode json) {
        var lines = new TreeSet<String>();
        if (json.isObject()) {
            json.forEachEntry((key, value) -> lines.addAll(values(path + "." + key, value)));
        } else if (json.isArray() && json.valueStream().anyMatch(JsonNode::isContainer)) {
            lines.add(path + " has length " + json.size());
            for (int i = 0; i < json.size(); i++) {
                lines.addAll(values(path + "[" + i + "]", json.get(i)));
            }
        } else {
            lines.add(path + " = " + json);
        }
        return lines;
    }

    /**
     * Each key that a class can write, with its type, and each value that an enum can take. Unlike a sample document,
     * this includes the keys that only rare cases have. The keys of a map are given as {@code *}.
     */
    public static Set<String> declared(String path, Class<?> type) {
        var lines = new TreeSet<String>();
        Json.MAPPER.acceptJsonFormatVisitor(type, new Lister(path, lines));
        return lines;
    }

    private static final class Lister extends JsonFormatVisitorWrapper.Base {
        private final String path;
        private final Set<String> lines;

        Lister(String path, Set<String> lines) {
            this.path = path;
            this.lines = lines;
        }

        private void descend(String step, JavaType type) {
            Json.MAPPER.acceptJsonFormatVisitor(type, new Lister(path + step, lines));
        }

        @Override
        public JsonObjectFormatVisitor expectObjectFormat(JavaType type) {
            lines.add(path + " object");
            return new JsonObjectFormatVisitor.Base(getContext()) {
                @Override
                public void property(BeanProperty property) {
                    descend("." + property.getName(), property.getType());
                }

                @Override
                public void optionalProperty(BeanProperty property) {
                    property(property);
                }
            };
        }

        @Override
        public JsonMapFormatVisitor expectMapFormat(JavaType type) {
            lines.add(path + " object");
            return new JsonMapFormatVisitor.Base(getContext()) {
                @Override
                public void valueFormat(JsonFormatVisitable serializer, JavaType valueType) {
                    descend(".*", valueType);
                }
            };
        }

        @Override
        public JsonArrayFormatVisitor expectArrayFormat(JavaType type) {
            lines.add(path + " array");
            return new JsonArrayFormatVisitor.Base(getContext()) {
                @Override
                public void itemsFormat(JsonFormatVisitable serializer, JavaType itemType) {
                    descend("[]", itemType);
                }

                @Override
                public void itemsFormat(JsonFormatTypes format) {
                    lines.add(path + "[] " + format.value());
                }
            };
        }

        @Override
        public JsonStringFormatVisitor expectStringFormat(JavaType type) {
            lines.add(path + " string");
            return new JsonStringFormatVisitor.Base() {
                @Override
                public void enumTypes(Set<String> values) {
                    values.forEach(value -> lines.add(path + " may be " + value));
                }
            };
        }

        @Override
        public JsonNumberFormatVisitor expectNumberFormat(JavaType type) {
            lines.add(path + " number");
            return null;
        }

        @Override
        public JsonIntegerFormatVisitor expectIntegerFormat(JavaType type) {
            lines.add(path + " integer");
            return null;
        }

        @Override
        public JsonBooleanFormatVisitor expectBooleanFormat(JavaType type) {
            lines.add(path + " boolean");
            return null;
        }

        @Override
        public JsonAnyFormatVisitor expectAnyFormat(JavaType type) {
            lines.add(path + " any");
            return null;
        }
    }
}
