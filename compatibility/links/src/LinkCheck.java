import java.io.IOException;
import java.io.InputStream;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.FieldVisitor;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.SpringAsmInfo;

/**
 * Looks up, on its own classpath, every method and field that a jar refers to. A running application shows only the
 * ones that its calls happen to reach.
 */
public final class LinkCheck {

    private static final int FIELD = 9;
    private static final int INTERFACE_METHOD = 11;

    private LinkCheck() {}

    public static void main(String[] arguments) throws IOException {
        Set<String> missing = new TreeSet<>();
        try (ZipFile jar = new ZipFile(arguments[0])) {
            for (ZipEntry entry : Collections.list(jar.entries())) {
                // Each health indicator is loaded on its own generation of Boot alone.
                if (entry.getName().endsWith(".class") && !entry.getName().contains("LimiterHealth$Boot")) {
                    try (InputStream bytes = jar.getInputStream(entry)) {
                        check(new ClassReader(bytes), missing);
                    }
                }
            }
        }
        System.out.println("missing: " + missing);
    }

    private static void check(ClassReader reader, Set<String> missing) throws IOException {
        char[] text = new char[reader.getMaxStringLength()];
        for (int i = 1; i < reader.getItemCount(); i++) {
            int item = reader.getItem(i);
            int tag = item == 0 ? 0 : reader.readByte(item - 1);
            if (tag >= FIELD && tag <= INTERFACE_METHOD) {
                String owner = reader.readClass(item, text).replace('/', '.');
                int member = reader.getItem(reader.readUnsignedShort(item + 2));
                String signature = reader.readUTF8(member, text) + reader.readUTF8(member + 2, text);
                if (!owner.matches("(java|io\\.limiter)\\..*|\\[.*") && !exists(owner, signature)) {
                    missing.add(owner + "." + signature);
                }
            }
        }
    }

    private static boolean exists(String owner, String signature) throws IOException {
        if (owner == null || ClassLoader.getSystemResource(owner.replace('.', '/') + ".class") == null) {
            return false;
        }
        ClassReader reader = new ClassReader(owner);
        Set<String> members = new TreeSet<>();
        reader.accept(
                new ClassVisitor(SpringAsmInfo.ASM_VERSION) {
                    @Override
                    public MethodVisitor visitMethod(
                            int access, String name, String type, String generic, String[] thrown) {
                        members.add(name + type);
                        return null;
                    }

                    @Override
                    public FieldVisitor visitField(int access, String name, String type, String generic, Object value) {
                        members.add(name + type);
                        return null;
                    }
                },
                ClassReader.SKIP_CODE);
        boolean found = members.contains(signature) || exists(reader.getSuperName(), signature);
        for (String parent : reader.getInterfaces()) {
            found = found || exists(parent, signature);
        }
        return found;
    }
}
