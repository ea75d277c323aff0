import type { Schema } from "../../api/client";

export const attachable = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

// The gateway holds the same limits. Checking here spares an upload that it would refuse.
const maxFiles = 8;
const maxMiB = 5;

export function checkFiles(files: File[]): File[] {
  const other = files.find(({ type }) => !attachable.includes(type));
  if (other) throw new Error(`${other.name} is not an image or a PDF. Paste its text, or put it in the workspace and name it.`);
  if (files.length > maxFiles) throw new Error(`A message takes up to ${maxFiles} files.`);
  if (files.reduce((sum, { size }) => sum + size, 0) > maxMiB << 20) throw new Error(`A message's files may be ${maxMiB} MiB in all.`);
  return files;
}

export function encodeFile(file: File): Promise<Schema<"Attachment">> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).replace(/^[^,]*,/, "") });
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}
